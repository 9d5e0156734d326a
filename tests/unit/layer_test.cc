// Link layers, tags and tunnels.
#include "decode_samples.hh"

namespace weir::frames {
namespace {

using Vlans = std::array<uint16_t, 3>;

constexpr const char *gre_flow = "47 192.0.2.1 0 > 192.0.2.2 0";

std::string udp_flow(uint16_t port) {
    return "17 192.0.2.1 50000 > 192.0.2.2 " + std::to_string(port);
}

Data vxlan(const Data &frame) {
    return over_udp(4789, hex("08000000 00000700") + frame);
}

Data tagged(const std::vector<uint16_t> &tags, Data frame) {
    for (auto tag = tags.rbegin(); tag != tags.rend(); ++tag)
        frame.insert(12, u16(0x8100) + u16(*tag));
    return frame;
}

DecodeOptions keyed_on_tunnel() {
    DecodeOptions options;
    options.key_on_tunnel = true;
    return options;
}

TEST(Layers, EveryWrappingGivesTheInnerFlow) {
    Bench plain, keyed(keyed_on_tunnel());
    for (const Sample &sample : all_samples()) {
        SCOPED_TRACE(sample.name);
        ASSERT_EQ(plain.feed(sample.frame, sample.link), sample.flow);
        EXPECT_EQ(plain.payload(), "hello");
        EXPECT_EQ(plain.packet.tunnels, sample.tunnels);
        EXPECT_EQ(plain.packet.frame_bytes, sample.frame.size());
        EXPECT_EQ(plain.packet.key.tunnel, 0U);
        keyed.feed(sample.frame, sample.link);
        EXPECT_EQ(keyed.packet.key.tunnel, sample.tunnel_id);
    }
}

TEST(Layers, TrailersAreNeverPayload) {
    Bench bench;
    for (const Sample &sample : all_samples()) {
        SCOPED_TRACE(sample.name);
        ASSERT_EQ(bench.feed(sample.frame + Data(70, 'x'), sample.link), sample.flow);
        EXPECT_EQ(bench.payload(), "hello");
        EXPECT_EQ(bench.packet.payload_length, 5U);
        EXPECT_EQ(bench.packet.ip.end(), bench.packet.payload.end());
    }
}

TEST(Layers, TheirLengthsOutrankAnIpLengthThatCountsPadding) {
    const Data padded = ip(hosts4, protocol::tcp, tcp("hello" + Data(6, 0)));
    const size_t size = hello().size();
    Bench bench;
    for (const Data &frame :
         {ethernet(0x8864, hex("1100 0001") + u16(2 + size) + hex("0021") + padded),
          ethernet(8 + size, hex("aaaa03 000000 0800") + padded)}) {
        ASSERT_EQ(bench.feed(frame), hello4);
        EXPECT_EQ(bench.payload(), "hello");
        EXPECT_EQ(bench.packet.payload_length, 5U);
    }
}

TEST(Layers, FramesWithoutIpAreOrphans) {
    Bench bench;
    const std::string not_ip = orphan(Anomaly::not_ip);
    EXPECT_EQ(bench.feed(ethernet(0x0806, Data(46, 0))), not_ip);
    EXPECT_EQ(bench.feed(ethernet(38, hex("424203") + Data(43, 0))), not_ip);
    EXPECT_EQ(bench.feed(ethernet(60, hex("aaaa03 00000c 0800") + hello())), not_ip);
    EXPECT_EQ(bench.feed(hex("ff03 c021 01010004"), link_type::ppp), not_ip);
    EXPECT_EQ(bench.feed(hex("8000") + Data(60, 0), 105), not_ip);
    EXPECT_EQ(bench.feed(hello(), 147), orphan(Anomaly::unknown_link));
    EXPECT_EQ(bench.feed({}), orphan(Anomaly::truncated_header));
}

TEST(Layers, TheKeyHoldsTheOutermostThreeVlans) {
    Bench bench;
    bench.feed(tagged({0xe000}, ethernet(hello())));
    EXPECT_EQ(bench.packet.key.vlan, Vlans{});
    bench.feed(tagged({0, 0xe00a, 0, 11}, ethernet(hello())));
    EXPECT_EQ(bench.packet.key.vlan, (Vlans{10, 11, 0}));
    bench.feed(tagged({1, 2, 3, 4}, ethernet(hello())));
    EXPECT_EQ(bench.packet.key.vlan, (Vlans{1, 2, 3}));

    DecodeOptions options;
    options.key_on_vlan = false;
    Bench blind(options);
    for (const Data &frame : {tagged({1}, ethernet(hello())), tagged({1, 2}, ethernet(hello()))}) {
        blind.feed(frame);
        EXPECT_EQ(blind.packet.key.vlan, Vlans{});
    }
}

TEST(Layers, TheirNumberIsLimited) {
    Bench bench;
    std::vector<uint16_t> tags(max_layers - 1, 5);
    EXPECT_EQ(bench.feed(tagged(tags, ethernet(hello()))), hello4);
    tags.push_back(5);
    EXPECT_EQ(bench.feed(tagged(tags, ethernet(hello()))), orphan(Anomaly::too_many_layers));
}

TEST(Layers, TheTableTakesNewOnes) {
    const Layer shim = [](Cursor &cursor) {
        return cursor.skip(3) ? Next::ether(ether_type::ipv4) : Next::cut();
    };
    Bench bench;
    for (const uint16_t type : {0x88b5, 0x9100})
        bench.decoder.layers().add(Space::ether_type, type, shim);
    bench.decoder.layers().add(Space::udp_port, 9999, shim);
    EXPECT_EQ(bench.feed(ethernet(0x88b5, "abc" + hello())), hello4);
    EXPECT_EQ(bench.feed(ethernet(0x9100, "abc" + hello())), hello4);
    EXPECT_EQ(bench.feed(over_udp(9999, "abc" + hello())), hello4);
}

TEST(Tunnels, OnlyVlansInsideCount) {
    Bench bench;
    for (const Sample &sample : tunnel_samples()) {
        ASSERT_EQ(bench.feed(tagged({5}, sample.frame)), sample.flow) << sample.name;
        EXPECT_EQ(bench.packet.key.vlan, Vlans{}) << sample.name;
    }
    bench.feed(tagged({5}, vxlan(tagged({6}, ethernet(hello())))));
    EXPECT_EQ(bench.packet.key.vlan, (Vlans{6, 0, 0}));
    bench.feed(tagged({5}, ethernet(0x8847, hex("00010140") + tagged({6}, ethernet(hello())))));
    EXPECT_EQ(bench.packet.key.vlan, (Vlans{6, 0, 0}));
}

TEST(Tunnels, StopAtTheDepth) {
    const Data frame = vxlan(over_gre(hex("0000 0800") + hello()));
    const std::string expected[] = {udp_flow(4789), gre_flow, hello4, hello4};
    for (uint32_t depth = 0; depth < std::size(expected); ++depth) {
        DecodeOptions options;
        options.tunnel_depth = depth;
        Bench bench(options);
        EXPECT_EQ(bench.feed(frame), expected[depth]);
        EXPECT_EQ(bench.packet.tunnels, std::min(depth, 2U));
        EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
    }
}

TEST(Tunnels, WithoutADatagramAreTheOuterFlow) {
    const Data arp = tagged({6}, ethernet(0x0806, Data(28, 0)));
    const Data bad_tcp = tagged({6}, ethernet(ip(hosts4, protocol::tcp, "short")));
    const std::pair<Data, std::string> cases[] = {
        {vxlan(arp), udp_flow(4789)},
        {vxlan(bad_tcp), udp_flow(4789)},
        {over_udp(2152, hex("3201 0004 00000000 00010000")), udp_flow(2152)}, // echo request
        {over_gre(hex("3001 880b 0008 0007 00000001 ff03 c021 09010004")), gre_flow}, // LCP
        {over_gre(hex("2081 880b 0000 0007 00000001")), gre_flow}, // PPTP acknowledgment
        {over_gre(hex("0000 0800") + ip(routers.reversed(), 47, u32(0))), gre_flow}, // keep-alive
        {over_gre(hex("0002 0800") + hello()), gre_flow},
    };
    Bench bench(keyed_on_tunnel());
    for (const auto &[frame, flow] : cases) {
        EXPECT_EQ(bench.feed(tagged({5}, frame)), flow);
        EXPECT_EQ(bench.packet.key.vlan, (Vlans{5, 0, 0}));
        EXPECT_EQ(bench.packet.key.tunnel, 0U);
        EXPECT_EQ(bench.packet.tunnels, 0);
        EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
    }
}

TEST(Tunnels, TeredoOnAnyPortNeedsItsOptionItsPrefixAndItsLength) {
    DecodeOptions options;
    options.teredo_on_any_port = true;
    Bench bench(options);
    const Data teredo = hello({"2001:db8::1", "2001:0:1::1"});
    EXPECT_EQ(bench.feed(over_udp(9, teredo)), "6 2001:db8::1 40000 > 2001:0:1::1 80");
    EXPECT_EQ(Bench().feed(over_udp(9, teredo)), udp_flow(9));
    EXPECT_EQ(bench.feed(over_udp(9, teredo + "x")), udp_flow(9));
    EXPECT_EQ(bench.feed(over_udp(9, hello(hosts6))), udp_flow(9));
}

TEST(Tunnels, ASourcePortThatBelongsToAnotherTunnelDoesNoHarm) {
    Bench bench;
    const Data body = hex("08000000 00000700") + ethernet(hello());
    EXPECT_EQ(bench.feed(ethernet(ip(routers, protocol::udp, udp(body, 2152, 4789)))), hello4);
    EXPECT_EQ(bench.feed(ethernet(ip(routers, protocol::udp, udp(hello(hosts6), 3544, 4789)))),
              hello6);
}

} // namespace
} // namespace weir::frames
