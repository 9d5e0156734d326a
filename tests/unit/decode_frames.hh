// Builds frames from the inside out, and decodes them, for the decoder's tests.
#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "packet/decode/decoder.hh"

namespace weir::frames {

using Data = std::string;

/// Pairs of digits, with spaces where they help.
inline Data hex(std::string digits) {
    digits.erase(std::remove(digits.begin(), digits.end(), ' '), digits.end());
    Data data;
    for (size_t at = 0; at < digits.size(); at += 2)
        data += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
    return data;
}
inline Data u8(size_t value) {
    return {static_cast<char>(value)};
}
inline Data u16(size_t value) {
    return u8(value >> 8) + u8(value);
}
inline Data u32(size_t value) {
    return u16(value >> 16) + u16(value);
}
inline Data patched(Data data, size_t at, const Data &with) {
    return data.replace(at, with.size(), with);
}
inline Bytes view(const Data &data) {
    return {reinterpret_cast<const uint8_t *>(data.data()), data.size()};
}

/// The plain form of the Internet checksum, to check the decoder's against.
inline uint16_t plain_checksum(const Data &data) {
    uint32_t sum = 0;
    for (size_t at = 0; at < data.size(); ++at) {
        sum += view(data)[at] << (at % 2 ? 0 : 8);
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return ~sum;
}

inline Data address(const std::string &text) {
    const bool is_v6 = text.find(':') != std::string::npos;
    Data bytes(is_v6 ? 16 : 4, 0);
    EXPECT_EQ(inet_pton(is_v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()), 1) << text;
    return bytes;
}

struct Hosts {
    const char *from;
    const char *to;

    bool is_v6() const { return address(from).size() == 16; }
    Data bytes() const { return address(from) + address(to); }
    Hosts reversed() const { return {to, from}; }
};
constexpr Hosts hosts4{"10.0.0.1", "10.0.0.2"};
constexpr Hosts hosts6{"2001:db8::1", "2001:db8::2"};
constexpr Hosts routers{"192.0.2.1", "192.0.2.2"};

inline Data tcp(const Data &payload, uint16_t from = 40000, uint16_t to = 80,
                const Data &options = {}) {
    return u16(from) + u16(to) + u32(1001) + u32(5001) + u8((20 + options.size()) << 2) +
           hex("18 ffff 0000 0000") + options + payload;
}
inline Data udp(const Data &payload, uint16_t from = 40000, uint16_t to = 53) {
    return u16(from) + u16(to) + u16(8 + payload.size()) + u16(0) + payload;
}
inline Data icmp(uint8_t type, uint8_t code, const Data &payload = {}) {
    return u8(type) + u8(code) + hex("0000 0001 0001") + payload;
}

inline Data with_checksum(Hosts hosts, uint8_t next, const Data &segment) {
    const size_t at = next == protocol::tcp ? 16 : next == protocol::udp ? 6 : 2;
    const Data pseudo =
        next == protocol::icmp ? Data() : hosts.bytes() + u32(next) + u32(segment.size());
    return patched(segment, at, u16(plain_checksum(pseudo + segment)));
}

/// `id_and_offset` is the second word of the header.
inline Data ipv4(Hosts hosts, uint8_t next, const Data &body, const Data &options = {},
                 uint32_t id_and_offset = 0) {
    const size_t size = 20 + options.size();
    const Data header = u8(0x40 | size / 4) + u8(0) + u16(size + body.size()) + u32(id_and_offset) +
                        u8(64) + u8(next) + u16(0) + hosts.bytes() + options;
    return patched(header, 10, u16(plain_checksum(header))) + body;
}
inline Data ip(Hosts hosts, uint8_t next, const Data &body) {
    if (!hosts.is_v6())
        return ipv4(hosts, next, body);
    return hex("60000000") + u16(body.size()) + u8(next) + u8(64) + hosts.bytes() + body;
}
inline Data fragment(Hosts hosts, uint8_t next, uint16_t id, size_t offset, bool more,
                     const Data &data) {
    if (!hosts.is_v6())
        return ipv4(hosts, next, data, {}, id << 16 | more << 13 | offset / 8);
    return ip(hosts, 44, u8(next) + u8(0) + u16(offset | more) + u32(id) + data);
}

inline Data ethernet(uint16_t type, const Data &body) {
    return hex("020000000002 020000000001") + u16(type) + body;
}
inline Data ethernet(const Data &datagram) {
    return ethernet(view(datagram)[0] >> 4 == 6 ? 0x86dd : 0x0800, datagram);
}
inline Data over_gre(const Data &body, Hosts hosts = routers) {
    return ethernet(ip(hosts, 47, body));
}
inline Data over_udp(uint16_t port, const Data &body) {
    return ethernet(ip(routers, protocol::udp, udp(body, 50000, port)));
}

/// The datagram that most tests wrap, and how `Bench::feed` describes it.
inline Data hello(Hosts hosts = hosts4) {
    return ip(hosts, protocol::tcp, tcp("hello"));
}
constexpr const char *hello4 = "6 10.0.0.1 40000 > 10.0.0.2 80";
constexpr const char *hello6 = "6 2001:db8::1 40000 > 2001:db8::2 80";

inline std::string orphan(Anomaly anomaly) {
    return "orphan " + std::to_string(static_cast<int>(anomaly));
}

/// A decoder, driven as the engine drives it.
class Bench {
  public:
    explicit Bench(const DecodeOptions &options = {}) : decoder(options) {}

    /// Gives "PROTOCOL ADDRESS PORT > ADDRESS PORT", "fragment" or an `orphan`.
    std::string feed(const Data &frame, uint16_t link = link_type::ethernet) {
        return feed_cut(frame, frame.size(), link);
    }

    std::string feed_cut(const Data &frame, size_t snap, uint16_t link = link_type::ethernet) {
        // A block of exactly this size, so that a sanitizer sees any read beyond it.
        const Bytes captured = view(frame).first(snap);
        _frame = std::vector<uint8_t>(captured.begin(), captured.end());
        packet.frame = {{_frame.data(), _frame.size()}, now, uint32_t(frame.size()), link};
        std::memset(&packet.key, 0xee, sizeof packet.key);
        decoded = decoder.decode(packet);
        if (decoded == Decoded::fragment) {
            decoder.expire(now);
            decoded = decoder.defragment(packet, now);
        }
        if (decoded != Decoded::flow)
            return decoded == Decoded::fragment ? "fragment" : orphan(packet.anomaly);
        return std::to_string(packet.key.protocol) + " " + end(packet.sender) + " > " +
               end(packet.sender ^ 1);
    }

    std::string_view payload() const { return packet.payload.text(); }

    Decoder decoder;
    Packet packet{};
    Decoded decoded = Decoded::orphan;
    Time now = 0;

  private:
    std::string end(size_t which) const {
        char text[INET6_ADDRSTRLEN];
        inet_ntop(packet.key.ip_version == 4 ? AF_INET : AF_INET6, packet.key.address[which].data(),
                  text, sizeof text);
        return text + (" " + std::to_string(packet.key.port[which]));
    }

    std::vector<uint8_t> _frame;
};

} // namespace weir::frames
