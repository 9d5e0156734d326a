// One frame for every way of wrapping a datagram that the decoder knows.
#pragma once

#include "decode_frames.hh"

namespace weir::frames {

struct Sample {
    std::string name;
    uint16_t link;
    Data frame; ///< ends in a `hello` datagram
    const char *flow;
    uint8_t tunnels = 0;
    uint32_t tunnel_id = 0;
};

inline std::vector<Sample> link_samples() {
    const Data v4 = hello(), v6 = hello(hosts6);
    const Data snap = hex("aaaa03 000000 0800") + v4;
    const Data stations = hex("0000 020000000001 020000000002 020000000003 0000");
    const Data wifi = hex("0801") + stations + snap;
    const Data label = hex("00010140");
    const auto on_ethernet = [](const char *name, uint16_t type, const Data &body) {
        return Sample{name, link_type::ethernet, ethernet(type, body), hello4};
    };
    std::vector<Sample> samples = {
        on_ethernet("ethernet", 0x0800, v4),
        {"ethernet, IPv6", 1, ethernet(v6), hello6},
        on_ethernet("SNAP", snap.size(), snap),
        on_ethernet("VLAN", 0x8100, hex("000a 0800") + v4),
        on_ethernet("VLAN, SNAP", 0x8100, hex("000a") + u16(snap.size()) + snap),
        on_ethernet("QinQ", 0x88a8, hex("000a 9100 000b 8100 000c 0800") + v4),
        on_ethernet("VN-Tag", 0x8926, hex("80010002 0800") + v4),
        on_ethernet("E-Tag", 0x893f, hex("000000010000 0800") + v4),
        on_ethernet("FabricPath", 0x8903, hex("0060") + ethernet(v4)),
        {"PBB", 1, ethernet(0x88e7, hex("00000007") + ethernet(v4)), hello4, 0, 7},
        on_ethernet("MPLS", 0x8847, hex("00020040") + label + v4),
        {"MPLS, IPv6", 1, ethernet(0x8848, label + v6), hello6},
        on_ethernet("pseudowire", 0x8847, label + ethernet(v4)),
        on_ethernet("control word", 0x8847, label + u32(0) + ethernet(v4)),
        on_ethernet("numbered control word", 0x8847, label + u32(9) + ethernet(v4)),
        on_ethernet("MAC like a control word", 0x8847,
                    label + patched(ethernet(v4), 0, hex("00005e000101"))),
        on_ethernet("MAC like IPv4", 0x8847, label + patched(ethernet(v4), 0, hex("4c"))),
        on_ethernet("MAC like IPv6", 0x8847, label + patched(ethernet(v4), 0, hex("60ab12cdef"))),
        on_ethernet("PPPoE", 0x8864, hex("1100 0001") + u16(2 + v4.size()) + hex("0021") + v4),
        {"cooked", 113, hex("0000 0001 0006 0200000000010000 0800") + v4, hello4},
        {"cooked v2", 276, hex("86dd 0000 00000002 0001 00 06 0200000000010000") + v6, hello6},
        {"null", 0, hex("02000000") + v4, hello4},
        {"loop", 108, hex("00000002") + v4, hello4},
        {"PPP", 9, hex("ff03 0021") + v4, hello4},
        {"PPP, compressed", 9, hex("57") + v6, hello6},
        {"PPP, MPLS", 50, hex("ff03 0281") + label + v4, hello4},
        {"Cisco on PPP-HDLC", 50, hex("0f00 0800") + v4, hello4},
        {"PPPoE link", 51, hex("1100 0001") + u16(1 + v4.size()) + hex("21") + v4, hello4},
        {"Cisco HDLC", 104, hex("8f00 86dd") + v6, hello6},
        {"FDDI", 10, hex("50 020000000002 020000000001") + snap, hello4},
        {"NFLOG", 239, hex("02000000 0500 0a00 00000000") + u8(4 + v4.size()) + hex("00 0900") + v4,
         hello4},
        {"NFLOG, big-endian", 239,
         hex("0a000000 0005 000a 00000000") + u16(4 + v6.size()) + hex("0009") + v6, hello6},
        {"802.11", 105, wifi, hello4},
        {"802.11, QoS", 105, hex("8801") + stations + u16(0) + snap, hello4},
        {"802.11, padded", 105, hex("8801") + stations + u32(0) + snap, hello4},
        {"802.11, all fields", 105, hex("8883") + stations + Data(12, 0) + snap, hello4},
        {"radiotap", 127, hex("0000 0900 02000000 00") + wifi, hello4},
        {"PPI", 192, hex("0000 0800 69000000") + wifi, hello4},
        {"Prism", 119, hex("44000000 90000000") + Data(136, 0) + wifi, hello4},
        {"AVS", 163, hex("80211001 00000040") + Data(56, 0) + wifi, hello4},
        {"cooked radiotap", 113,
         hex("0000 0323 0000 0000000000000000 0004 0000 0900 02000000 00") + wifi, hello4},
        {"A-MSDU", 105, hex("8801") + stations + hex("8000") + ethernet(snap.size(), snap), hello4},
        {"802.11, mesh", 105,
         hex("8803") + stations + Data(6, 2) + hex("0001 001f 01000000") + snap, hello4},
        on_ethernet("Cisco MetaData", 0x8909, hex("0101 0001 0007 0800") + v4),
        on_ethernet("TTAG", 0x8988, hex("010203040506 0800") + v4),
        on_ethernet("Arista, 64 bits", 0xd28b, hex("0001 0010 0102030405060708 0800") + v4),
        on_ethernet("Arista, 48 bits", 0xd28b, hex("0001 0020 010203040506 0800") + v4),
        on_ethernet("HSR", 0x892f, hex("0033 0001 0800") + v4),
        on_ethernet("R-Tag", 0xf1c1, hex("0000 0001 0800") + v4),
        on_ethernet("EDSA", 0xdada, hex("0000 c0080000 0800") + v4),
        on_ethernet("old QinQ", 0x9200, hex("000a 0800") + v4),
        on_ethernet("jumbo LLC", 0x8870, snap),
        on_ethernet("MACsec", 0x88e5, hex("0000 00000001 0800") + v4),
        on_ethernet("MACsec, channel", 0x88e5, hex("2000 00000001 0200000000010001 0800") + v4),
        on_ethernet("TRILL", 0x22f3, hex("007f 0001 0002 00000000") + ethernet(v4)),
        on_ethernet("NSH", 0x894f, hex("0fc6 0101 000001ff") + Data(16, 1) + v4),
        on_ethernet("NSH, Ethernet", 0x894f, hex("0fc2 0203 000001ff") + ethernet(v4)),
        {"Broadcom tag", 281, ethernet(0, hex("2001 0800") + v4), hello4},
        {"Broadcom tag in front", 282, hex("00002001") + ethernet(v4), hello4},
        {"DSA", 284, ethernet(0xc008, hex("0000 0800") + v4), hello4},
        {"EDSA link", 285, ethernet(0xdada, hex("0000 c0080000 0800") + v4), hello4},
        {"ATM", 100, snap, hello4},
        {"PKTAP", 258, hex("6c000000 01000000 01000000") + Data(96, 0) + ethernet(v4), hello4},
        {"pflog", 117, hex("3d02") + Data(62, 0) + v4, hello4},
        {"enc", 109, hex("02000000 00000001 00040000") + v4, hello4},
        {"ipnet", 226, hex("0102") + Data(22, 0) + v4, hello4},
        {"Juniper", 178, hex("4d474381 0003 030101") + ethernet(v4), hello4},
        {"Juniper, no link header", 178, hex("4d474303 02000000") + v4, hello4},
        {"ERF", 197, Data(8, 0) + hex("0204 004d 0000 003b 0000") + ethernet(v4), hello4},
        {"netANALYZER", 240, hex("00043b00") + ethernet(v4), hello4},
        {"preamble", 274, hex("55555555555555d5") + ethernet(v4), hello4},
        {"PPP with direction", 204, hex("01 ff03 0021") + v4, hello4},
    };
    for (const uint16_t link : {101, 12, 14, 228})
        samples.push_back({"raw IPv4 " + std::to_string(link), link, v4, hello4});
    for (const uint16_t link : {101, 229})
        samples.push_back({"raw IPv6 " + std::to_string(link), link, v6, hello6});
    for (const size_t family : {10, 23, 24, 26, 28, 30})
        for (const Data &header : {u32(family), u32(family << 24)})
            samples.push_back({"family " + std::to_string(family), 0, header + v6, hello6});
    return samples;
}

inline std::vector<Sample> tunnel_samples() {
    const Data v4 = hello(), v6 = hello(hosts6), frame = ethernet(v4);
    const auto in = [](const char *name, const Data &outer, uint32_t id = 0,
                       const char *flow = hello4) {
        return Sample{name, link_type::ethernet, outer, flow, 1, id};
    };
    const auto gtp = [](uint8_t flags, const Data &body) {
        return over_udp(2152, u8(flags) + u8(255) + u16(body.size()) + u32(7) + body);
    };
    const Data wifi_body = Data(22, 0) + hex("aaaa03 000000 0800") + v4;
    const Data wifi = hex("0801") + wifi_body;
    return {
        in("TZSP", over_udp(37008, hex("0100 0001 00 2902 0040 01") + frame)),
        in("TZSP, 802.11", over_udp(37008, hex("0100 0012 01") + wifi)),
        in("CAPWAP", over_udp(5247, hex("00104200 00000000") + frame)),
        in("CAPWAP, 802.11", over_udp(5247, hex("00204320 00000000 04bf230000000000") + wifi)),
        in("CAPWAP, Cisco", over_udp(5247, hex("00104300 00000000 0108") + wifi_body)),
        in("Juniper mirror", over_udp(30030, hex("00000001 00000002") + v4)),
        in("HP mirror", over_udp(7932, Data(12, 0) + frame)),
        in("OmniPeek", over_udp(5000, Data(20, 0) + wifi)),
        in("OmniPeek, newer", over_udp(5000, hex("00ffabcd 02 00000037") + Data(46, 0) + wifi)),
        in("Aruba mirror", over_udp(5555, Data(8, 0) + u32(wifi.size()) + u32(wifi.size()) + wifi)),
        in("LISP", over_udp(4341, hex("08000000 00000700") + v4), 7),
        in("NSH in VXLAN-GPE", over_udp(4790, hex("0c000004 00000700 0fc20201 000001ff") + v4), 7),
        in("VXLAN in ACI", over_udp(48879, hex("88000000 00000700") + frame), 7),
        in("L2TPv3", ethernet(ip(routers, 115, u32(7) + frame)), 7),
        in("L2TPv3, cookie", over_udp(1701, hex("00030000 00000007") + Data(12, 9) + frame), 7),
        in("EtherIP", ethernet(ip(routers, 97, hex("3000") + frame))),
        in("EoIP", over_gre(hex("2001 6400 003b 0700") + frame), 0x700),
        in("WCCP", over_gre(hex("0000 883e 00000000") + v4)),
        in("ERSPAN III as II",
           over_gre(hex("1000 88be 00000001 2064 0007 00000000 0000 0000") + frame), 7),
        in("4in4", ethernet(ip(routers, 4, v4))),
        in("6in4", ethernet(ip(routers, 41, v6)), 0, hello6),
        in("4in6", ethernet(ip(hosts6, 4, v4))),
        in("Ethernet in IPv6", ethernet(ip(hosts6, 143, frame))),
        in("MPLS in IP", ethernet(ip(routers, 137, hex("00010140") + v4))),
        in("GRE", over_gre(hex("0000 0800") + v4)),
        in("GRE, all fields", over_gre(hex("b000 0800 00000000 00000007 00000001") + v4), 7),
        in("GRE, route", over_gre(hex("4000 0800 00000000 08000004 c0000209 00000000") + v4)),
        in("GRE, Ethernet", over_gre(hex("2000 6558 00000007") + frame, hosts6), 7),
        in("GRE, MPLS", over_gre(hex("0000 8847 00010140") + v4)),
        in("PPTP", over_gre(hex("3081 880b 002e 0007 00000001 00000001 21") + v4), 7),
        in("ERSPAN I", over_gre(hex("0000 88be") + frame)),
        in("ERSPAN II", over_gre(hex("1000 88be 00000001 1064 0807 00000000") + frame), 7),
        in("ERSPAN III", over_gre(hex("0000 22eb 2064 0007 00000000 0000 0000") + frame), 7),
        in("ERSPAN III, subheader, IP",
           over_gre(hex("0000 22eb 2064 0007 00000000 0000 0801") + Data(8, 0) + v4), 7),
        in("Aruba", over_gre(hex("0000 8210 0801") + Data(22, 0) + hex("aaaa03 000000 0800") + v4)),
        in("AYIYA", over_udp(5072, hex("4152 1129 00000000") + Data(36, 1) + v6), 0, hello6),
        in("GRE in UDP", over_udp(4754, hex("0000 0800") + v4)),
        in("MPLS in UDP", over_udp(6635, hex("00010140") + v4)),
        in("VXLAN", over_udp(4789, hex("08000000 00000700") + frame), 7),
        in("VXLAN on 8472", over_udp(8472, hex("08000000 00000700") + frame), 7),
        in("VXLAN-GPE", over_udp(4790, hex("0c000002 00000700") + v6), 7, hello6),
        in("Geneve", over_udp(6081, hex("0200 6558 00000700 01020301 00000000") + frame), 7),
        in("GTP-U", gtp(0x30, v4), 7),
        in("GTP-U, sequence", gtp(0x32, hex("0001 00 85") + v6), 7, hello6),
        in("GTP-U, extensions", gtp(0x34, hex("0000 00 85 01 1009 c0 02 000000000000 00") + v4), 7),
        in("L2TP", over_udp(1701, hex("0002 0000 0007 ff03 0021") + v4), 7),
        in("L2TP, all fields",
           over_udp(1701, hex("4a02 003e 0000 0007 00010001 0002 0000 21") + v4), 7),
        in("Teredo", over_udp(3544, v6), 0, hello6),
        in("Teredo, indications",
           ethernet(ip(routers, protocol::udp,
                       udp(hex("0001 01 02 aa bbbb 0102030405060708 00 0000 1234 01020304") + v6,
                           3544, 50000))),
           0, hello6),
    };
}

inline std::vector<Sample> all_samples() {
    std::vector<Sample> samples = link_samples();
    for (Sample &sample : tunnel_samples())
        samples.push_back(std::move(sample));
    return samples;
}

/// The samples, and headers that they lack.
inline std::vector<Sample> samples_to_mutate() {
    std::vector<Sample> samples = all_samples();
    const Data segment = tcp("hello", 40000, 80, Data(12, 1));
    for (const Data &datagram :
         {ipv4(hosts4, 6, segment, hex("01 830704 0a000003")), ip(hosts4, 1, icmp(8, 0, "ping")),
          ip(hosts6, 0, hex("2b00 c204 00000000 0602 0001 00000000") + Data(16, 1) + segment),
          ip(hosts6, 60, hex("0602 01020000 c910") + Data(16, 1) + segment),
          fragment(hosts4, 6, 7, 0, true, segment.substr(0, 16)),
          fragment(hosts4, 6, 7, 16, false, segment.substr(16)),
          fragment(hosts6, 6, 7, 0, true, segment.substr(0, 16)),
          fragment(hosts6, 6, 7, 16, false, segment.substr(16))}) {
        samples.push_back({"plain", link_type::ethernet, ethernet(datagram), ""});
        samples.push_back({"in GRE", 1, over_gre(hex("0000 6558") + ethernet(datagram)), ""});
    }
    return samples;
}

/// What the engine relies on.
inline void expect_sound(const Packet &packet) {
    EXPECT_LE(packet.ip.size, packet.ip_length);
    EXPECT_LE(packet.ip_length, packet.frame_bytes);
    EXPECT_LE(packet.payload.size, packet.payload_length);
    EXPECT_LT(packet.payload_length, packet.ip_length);
    EXPECT_GT(packet.transport.begin(), packet.ip.begin());
    EXPECT_EQ(packet.transport.end(), packet.payload.begin());
    EXPECT_LE(packet.payload.end(), packet.ip.end());
    const FlowKey &key = packet.key;
    EXPECT_GE(packet.transport.size, key.protocol == protocol::tcp ? 20U : key.is_icmp() ? 2U : 0U);
    EXPECT_LE(std::tie(key.address[0], key.port[0]), std::tie(key.address[1], key.port[1]));
    if (packet.frames == 1) {
        EXPECT_LE(packet.ip.end(), packet.frame.bytes.end());
    }
}

} // namespace weir::frames
