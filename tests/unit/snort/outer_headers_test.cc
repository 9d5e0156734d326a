#include "io/snort/outer_headers.hh"

#include <map>
#include <random>

#include "../decode_frames.hh"

namespace weir::io::snort {
namespace {

using namespace frames;

OuterHeaders headers_of(Bytes frame) {
    return {Framing::of(link_type::ethernet, frame), frame};
}
bool checked(const Data &frame) {
    return headers_of(view(frame)).passes_all_checks();
}
bool routine(const Data &frame) {
    return headers_of(view(frame)).is_routine();
}

Data frame_of(uint8_t next, const Data &segment, Hosts hosts = hosts4) {
    return ethernet(ip(hosts, next, with_checksum(hosts, next, segment)));
}
Data tcp_frame(const Data &segment = tcp("hello"), Hosts hosts = hosts4) {
    return frame_of(protocol::tcp, segment, hosts);
}
Data with_flags(uint8_t flags) {
    return patched(tcp(""), 13, u8(flags));
}
Data with_options(const char *options) {
    return tcp_frame(tcp("x", 40000, 80, hex(options)));
}
Data udp_frame(const Data &datagram) {
    return frame_of(protocol::udp, datagram);
}

TEST(SnortOutline, VouchesForOrdinaryPackets) {
    EXPECT_TRUE(checked(tcp_frame()));
    EXPECT_TRUE(checked(tcp_frame() + "padding"));
    EXPECT_TRUE(checked(with_options("020405b4 0402 080a 00000001 00000000 01 030307")));
    EXPECT_TRUE(checked(with_options("0101 050a 00000001 00000002")));
    EXPECT_TRUE(checked(with_options("00 ffffff")));
    EXPECT_TRUE(checked(udp_frame(udp("odd"))));
    EXPECT_TRUE(checked(ethernet(ip(hosts4, protocol::udp, udp("no checksum")))));
    EXPECT_TRUE(checked(ethernet(0x8100, hex("0007") + tcp_frame().substr(12))));
}

TEST(SnortOutline, LeavesToSnortWhatItsDecoderWouldRemarkOn) {
    const Data good = with_checksum(hosts4, protocol::tcp, tcp("hello"));
    const Data teredo = ip({"2001::1", "2001:db8::1"}, 59, "");
    const std::map<std::string, Data> cases = {
        {"IP options", ethernet(ipv4(hosts4, protocol::tcp, good, hex("01010100")))},
        {"first fragment", ethernet(fragment(hosts4, protocol::tcp, 1, 0, true, good))},
        {"last fragment", ethernet(fragment(hosts4, protocol::tcp, 1, 8, false, good))},
        {"reserved bit", ethernet(ipv4(hosts4, protocol::tcp, good, {}, 0x8000))},
        {"offloaded length", patched(tcp_frame(), 16, u16(0))},
        {"land", tcp_frame(tcp(""), {"10.0.0.1", "10.0.0.1"})},
        {"loopback", tcp_frame(tcp(""), {"127.0.0.1", "10.0.0.1"})},
        {"this network", tcp_frame(tcp(""), {"0.0.0.0", "10.0.0.1"})},
        {"multicast", tcp_frame(tcp(""), {"10.0.0.1", "224.0.0.1"})},
        {"IPv6 multicast", tcp_frame(tcp(""), {"2001:db8::1", "ff02::1"})},
        {"TTL 0", patched(tcp_frame(), 22, u8(0))},
        {"IPv6 UDP without a checksum", ethernet(ip(hosts6, protocol::udp, udp("x")))},
        {"port 0", tcp_frame(tcp("", 0))},
        {"short TCP offset", tcp_frame(patched(tcp(""), 12, u8(0x40)))},
        {"long TCP offset", tcp_frame(patched(tcp(""), 12, u8(0x60)))},
        {"no flags", tcp_frame(with_flags(0x00))},
        {"SYN and FIN", tcp_frame(with_flags(0x03))},
        {"FIN alone", tcp_frame(with_flags(0x01))},
        {"urgent", tcp_frame(with_flags(0x30))},
        {"Shaft", tcp_frame(patched(with_flags(0x02), 4, u32(674'711'609)))},
        {"a kind in the last byte", with_options("010101 02")},
        {"an option of length 0", with_options("0500 0101")},
        {"a wrong length", with_options("0203 05 01")},
        {"an option past the end", with_options("0101 080a")},
        {"window scale 15", with_options("01 03030f")},
        {"an experimental option", with_options("fe04 0000")},
        {"UDP length", udp_frame(udp("x") + "y")},
        {"large UDP", udp_frame(udp(Data(4001, 'x')))},
        {"GTP", udp_frame(udp("x", 40000, 2152))},
        {"Teredo on any port", udp_frame(udp(teredo))},
        {"Teredo with an origin", udp_frame(udp(Data(8, 0) + teredo))},
        {"GRE", over_gre(hex("0000 0800") + hello())},
        {"ICMP", frame_of(protocol::icmp, icmp(8, 0))},
    };
    for (const auto &[name, frame] : cases) {
        EXPECT_FALSE(checked(frame)) << name;
        EXPECT_FALSE(routine(frame)) << name;
    }
}

TEST(SnortOutline, AnyChangedOrMissingByteFailsTheChecks) {
    const Data frame = with_options("020405b4");
    for (size_t at = 12; at < frame.size(); ++at) {
        EXPECT_FALSE(checked(patched(frame, at, u8(frame[at] ^ 0x10)))) << at;
        EXPECT_FALSE(checked(frame.substr(0, at))) << at;
    }
}

TEST(SnortOutline, OnlyPacketsInTheMiddleOfAFlowAreRoutine) {
    EXPECT_TRUE(routine(tcp_frame()));
    EXPECT_TRUE(routine(udp_frame(udp("x"))));
    EXPECT_TRUE(routine(tcp_frame(tcp("x"), hosts6)));
    EXPECT_FALSE(checked(tcp_frame(tcp("x"), hosts6)));
    for (const uint8_t flags : {0x02, 0x12, 0x11, 0x04, 0x14}) {
        EXPECT_TRUE(checked(tcp_frame(with_flags(flags))));
        EXPECT_FALSE(routine(tcp_frame(with_flags(flags))));
    }
}

TEST(SnortOutline, DamagedFramesAreReadWithinTheirBounds) {
    std::mt19937 random(1);
    const std::array seeds{with_options("020405b4 0101 050a 00000001 00000002"),
                           udp_frame(udp(hex("0001 0202") + Data(60, 0))),
                           tcp_frame(tcp("x"), hosts6)};
    unsigned regular = 0;
    for (int round = 0; round < 20'000; ++round) {
        Data frame = seeds[round % seeds.size()];
        frame[random() % frame.size()] = static_cast<char>(random());
        // A block of exactly this size, so that a sanitizer sees any read beyond it.
        const std::vector<uint8_t> exact(frame.begin(),
                                         frame.end() - (round % 2) * (random() % frame.size()));
        const OuterHeaders headers = headers_of({exact.data(), exact.size()});
        EXPECT_TRUE(headers.is_regular() || !headers.passes_all_checks());
        regular += headers.is_regular();
    }
    EXPECT_GT(regular, 1000U);
}

TEST(OuterHeaders, NoPortThatTheEngineOpensIsRegular) {
    Decoder decoder({});
    int tunnels = 0;
    for (uint32_t port = 1; port <= UINT16_MAX; ++port) {
        if (decoder.layers().has_udp_port(port)) {
            ++tunnels;
            EXPECT_FALSE(routine(udp_frame(udp("x", 40000, port)))) << port;
        }
    }
    EXPECT_GT(tunnels, 0);
}

} // namespace
} // namespace weir::io::snort
