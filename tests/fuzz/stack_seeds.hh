// A short conversation in each generated stack's protocols.
#pragma once

#include "../unit/engine_rig.hh"

namespace weir::fuzz::samples {

using namespace frames;
using Frames = std::vector<Data>;

inline Hosts hosts_for(Direction direction) {
    return direction == to_server ? hosts4 : hosts4.reversed();
}

inline Data datagram(Direction direction, uint16_t port, const Data &body) {
    const Data sent = direction == to_server ? udp(body, 40000, port) : udp(body, port, 40000);
    return ethernet(ip(hosts_for(direction), protocol::udp, sent));
}

inline Data without_link(const Data &frame) {
    return frame.substr(14);
}

inline Frames fragments(Hosts hosts) {
    const Data whole = udp("a datagram in three pieces");
    const auto piece = [&](size_t from, bool more) {
        return ethernet(fragment(hosts, protocol::udp, 7, from, more, whole.substr(from, 16)));
    };
    return {piece(32, false), piece(0, true), piece(0, true), piece(16, true)};
}

inline Frames reordered_tcp() {
    Frames all = rig::Talk().hello_world();
    all.insert(all.begin() + 3, rig::Talk().client(3, "lo"));
    return all;
}

inline Frames in_gtp(Frames all) {
    for (Data &frame : all) {
        const Data body = hex("0001 00 85  01 0009 00") + without_link(frame);
        frame = datagram(to_server, 2152, hex("34ff") + u16(body.size()) + u32(7) + body);
    }
    return all;
}

inline Frames pptp() {
    const auto message = [](uint16_t type, size_t size, const Data &start) {
        return patched(Data(size, 0), 0,
                       u16(size) + hex("0001 1a2b3c4d") + u16(type) + u16(0) + start);
    };
    const rig::Talk talk;
    const Data asked = message(1, 156, hex("0100")) + message(7, 168, hex("0005"));
    const Data answer = message(2, 156, hex("0100 01")) + message(8, 32, hex("0006 0005 01"));
    Frames all = talk.handshake();
    all.insert(all.end(), {talk.client(0, asked.substr(0, 9)), talk.client(200, asked.substr(200)),
                           talk.client(9, asked.substr(9, 191)), talk.server(0, answer, 324)});
    for (Data &frame : all) // the source port follows Ethernet's and IP's headers
        frame = patched(frame, frame.substr(34, 2) == u16(80) ? 34 : 36, u16(1723));
    const Data ppp = hex("ff03 0021") + without_link(talk.syn());
    all.push_back(over_gre(hex("3001 880b") + u16(ppp.size()) + u16(6) + u32(1) + ppp));
    return all;
}

inline Frames sctp() {
    const auto packet = [](Direction direction, uint32_t tag, const Data &chunks) {
        return ethernet(
            ip(hosts_for(direction), 132, u16(9) + u16(9) + u32(tag) + u32(0) + chunks));
    };
    const auto init = [](uint8_t type, uint32_t tag) {
        return u8(type) + hex("00 001c") + u32(tag) + hex("00010000 0002 0002 00000064") +
               hex("0005 0008 0a000009");
    };
    const auto data = [](uint8_t flags, uint32_t tsn, uint16_t stream) {
        return u8(0) + u8(flags) + u16(19) + u32(tsn) + u16(stream) + Data(6, 0) + "abc" + u8(0);
    };
    return {packet(to_server, 0, init(1, 11)),
            packet(to_client, 11, init(2, 22)),
            packet(to_server, 22, hex("0a00 0004") + data(2, 100, 0)),
            packet(to_server, 22, data(1, 102, 0) + data(3, 103, 1)),
            packet(to_server, 22, data(0, 101, 0)),
            packet(to_client, 11, hex("0300 0010 00000067 00010000 00000000")),
            packet(to_server, 22, hex("0700 0008 00000063")),
            packet(to_server, 22, hex("0e00 0004"))};
}

/// In the clear: see the ciphers' stand-ins.
inline Frames quic() {
    const auto crypto = [](size_t offset, const Data &bytes) {
        return u8(6) + u16(0x4000 | offset) + u16(0x4000 | bytes.size()) + bytes;
    };
    const auto initial = [](Direction direction, const Data &frames) {
        const Data ids = direction == to_server ? "\10serverid\3cid" : "\3cid\10serverid";
        const Data sealed = u8(0) + frames + Data(16, 0);
        return datagram(direction, 443,
                        hex("c0 00000001") + ids + u8(0) + u16(0x4000 | sealed.size()) + sealed);
    };
    const auto hello = [](uint8_t type, const Data &rest) {
        return u8(type) + u8(0) + u16(35 + rest.size()) + hex("0303") + Data(33, 0) + rest;
    };
    const Data offer = hello(1, hex("0002 1301 01 00 0019  0000 0008 0006 00 0003 612e62") +
                                    hex("0010 0005 0003 02 6833  0017 0000"));
    return {
        initial(to_server, crypto(20, offer.substr(20)) + hex("01 0000")),
        initial(to_server, crypto(0, offer.substr(0, 20))),
        initial(to_client, hex("03 01 00 01 00 00 00 000000") + crypto(0, hello(2, u16(0x1301)))),
        datagram(to_server, 443, hex("e0 00000001") + "\10serverid\3cid\4data"),
        datagram(to_client, 443, "@cid and the rest"),
        initial(to_client, hex("1c 0a 00 02") + "no")};
}

inline Frames tftp() {
    return {datagram(to_server, 69, u16(1) + "file" + u8(0) + "octet" + u8(0)),
            datagram(to_client, 5000, u16(3) + u16(2) + "end"),
            datagram(to_client, 5000, u16(3) + u16(1) + Data(512, 'x')),
            datagram(to_server, 5000, u16(4) + u16(2)),
            datagram(to_client, 5000, u16(5) + u16(1) + "no" + u8(0))};
}

} // namespace weir::fuzz::samples
