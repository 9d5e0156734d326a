// IP, transport headers, keys and checksums.
#include "decode_frames.hh"

namespace weir::frames {
namespace {

using protocol::icmp6;

Data authentication(uint8_t next) {
    return u8(next) + hex("04 0000 00000001 00000001") + Data(12, 'k');
}
Data padding_options(uint8_t next) {
    return u8(next) + hex("00 0104 00000000");
}

class Decode : public testing::Test, public Bench {};

TEST_F(Decode, FillsThePacket) {
    for (const Hosts hosts : {hosts4, hosts6}) {
        const Data segment = tcp("hello", 40000, 80, hex("01010101"));
        const Data datagram = ip(hosts, protocol::tcp, segment);
        feed(ethernet(datagram));
        FlowKey key{{}, {40000, 80}, protocol::tcp, uint8_t(hosts.is_v6() ? 6 : 4), {}, 0};
        address(hosts.from).copy(reinterpret_cast<char *>(key.address[0].data()), 16);
        address(hosts.to).copy(reinterpret_cast<char *>(key.address[1].data()), 16);
        EXPECT_EQ(packet.key, key);
        EXPECT_EQ(packet.ip.text(), datagram);
        EXPECT_EQ(packet.transport.text(), segment.substr(0, 24));
        EXPECT_EQ(payload(), "hello");
        EXPECT_EQ(packet.ip_length, datagram.size());
        EXPECT_EQ(packet.payload_length, 5U);
        EXPECT_EQ(packet.frames, 1U);
        EXPECT_EQ(packet.frame_bytes, 14 + datagram.size());
    }
}

TEST_F(Decode, SortsEndsByAddressBytesThenPort) {
    struct Case {
        Hosts low_to_high;
        uint16_t low_port, high_port;
    };
    for (const Case &c :
         {Case{{"9.255.255.255", "10.0.0.0"}, 9, 1}, Case{{"127.0.0.1", "128.0.0.0"}, 9, 1},
          Case{{"10.0.0.1", "10.0.0.1"}, 255, 256}, Case{{"1::ff", "100::1"}, 9, 1},
          Case{{"1::ff", "1::100"}, 9, 1}, Case{{"1::1", "1::1"}, 255, 256}}) {
        SCOPED_TRACE(c.low_to_high.from);
        feed(ethernet(ip(c.low_to_high, protocol::udp, udp("", c.low_port, c.high_port))));
        const FlowKey key = packet.key;
        EXPECT_EQ(packet.sender, 0);
        feed(ethernet(
            ip(c.low_to_high.reversed(), protocol::udp, udp("", c.high_port, c.low_port))));
        EXPECT_EQ(packet.sender, 1);
        EXPECT_EQ(packet.key, key);
    }
    for (const char *host : {"10.0.0.1", "1::1"}) {
        feed(ethernet(ip({host, host}, protocol::udp, udp("", 7, 7))));
        EXPECT_EQ(packet.sender, 0);
    }
}

TEST_F(Decode, WalksOptionsAndExtensionHeaders) {
    const Data segment = tcp("hello");
    EXPECT_EQ(feed(ethernet(ipv4(hosts4, 6, segment, hex("070704 00000000 00")))), hello4);
    EXPECT_EQ(feed(ethernet(ip(hosts4, 51, authentication(6) + segment))), hello4);
    const Data spent_route = hex("2c 02 00 00 00000000") + address("1::1");
    const Data atomic_fragment = hex("33 00 0000 00000007");
    EXPECT_EQ(feed(ethernet(ip(hosts6, 0,
                               padding_options(43) + spent_route + atomic_fragment +
                                   authentication(60) + padding_options(6) + segment))),
              hello6);
    EXPECT_EQ(payload(), "hello");
    EXPECT_EQ(feed(ethernet(ip(hosts4, 60, padding_options(6) + segment))),
              "60 10.0.0.1 0 > 10.0.0.2 0");
}

TEST_F(Decode, NamesFlowsByTheirFinalAddresses) {
    const Data segment = tcp("hello"), hop = address("1::1"), end = address(hosts6.to);
    EXPECT_EQ(feed(ethernet(ipv4({hosts4.from, "192.0.2.1"}, 6, segment,
                                 hex("01 830704") + address(hosts4.to)))),
              hello4);
    const Hosts on_the_way{hosts6.from, "1::1"};
    EXPECT_EQ(feed(ethernet(ip(on_the_way, 43, hex("06040002 00000000") + hop + end + segment))),
              hello6);
    EXPECT_EQ(feed(ethernet(ip(on_the_way, 43, hex("06040401 01000000") + end + hop + segment))),
              hello6);
    const Data home = hex("0602 01020000 c910") + address(hosts6.from);
    EXPECT_EQ(feed(ethernet(ip({"1::1", hosts6.to}, 60, home + segment))), hello6);
}

TEST_F(Decode, TakesOffloadedLengthsFromTheFrame) {
    const Data big(100'000, 'x');
    const Data jumbo = hex("0600 c204") + u32(8 + 20 + big.size());
    for (const Data &datagram :
         {patched(ip(hosts4, 6, tcp(big)), 2, u16(0)), patched(ip(hosts4, 17, udp(big)), 2, u16(0)),
          patched(ip(hosts6, 6, tcp(big)), 4, u16(0)),
          patched(ip(hosts6, 0, jumbo + tcp(big)), 4, u16(0)) + "trailer"}) {
        feed(ethernet(datagram));
        EXPECT_EQ(payload(), big);
        feed_cut(ethernet(datagram), 96);
        EXPECT_EQ(packet.payload_length, big.size());
    }
    feed(ethernet(ip(hosts6, 59, "") + "padding"));
    EXPECT_EQ(packet.ip_length, 40U);
}

TEST_F(Decode, ReportsWhatASnapLengthCut) {
    const Data frame = ethernet(ip(hosts4, 6, tcp("hello", 40000, 80, Data(12, 1))));
    ASSERT_EQ(feed_cut(frame, 54), hello4);
    EXPECT_EQ(packet.transport.size, 20U);
    EXPECT_EQ(payload(), "");
    EXPECT_EQ(packet.payload_length, 5U);
    EXPECT_EQ(packet.ip_length, 57U);
    EXPECT_EQ(feed_cut(frame, 53), orphan(Anomaly::truncated_header));

    // The same cut, by a tool that also rewrote the wire length.
    ASSERT_EQ(feed(frame.substr(0, 54)), hello4);
    EXPECT_EQ(packet.payload_length, 0U);
}

TEST_F(Decode, InventsNoBytesBeyondTheWire) {
    for (const Data &datagram :
         {patched(hello(), 2, u16(60000)), patched(hello(hosts6), 4, u16(60000)),
          ip(hosts4, 17, patched(udp("hello"), 4, u16(60000))),
          ip(hosts4, 17, udp("hello") + "options")}) {
        feed(ethernet(datagram));
        EXPECT_EQ(payload(), "hello");
        EXPECT_EQ(packet.payload_length, 5U);
        EXPECT_EQ(packet.ip_length, datagram.size());
    }
}

TEST_F(Decode, RefusesImpossibleHeaders) {
    for (const Data &frame :
         {ethernet(0x0800, hello(hosts6)), ethernet(0x86dd, hello()),
          ethernet(patched(hello(), 0, hex("44"))), ethernet(patched(hello(), 2, u16(19))),
          ethernet(ip(hosts6, 60, hex("06ff") + tcp("hello")))})
        EXPECT_EQ(feed(frame), orphan(Anomaly::bad_ip_header));
    for (const Data &datagram :
         {patched(hello(), 32, hex("40")), patched(hello(), 32, hex("f0")),
          ip(hosts4, 6, Data(19, 0x50)), ip(hosts4, 17, patched(udp("hello"), 4, u16(7))),
          ip(hosts4, 132, "short"), ip(hosts4, 1, "x")})
        EXPECT_EQ(feed(ethernet(datagram + Data(60, 0))), orphan(Anomaly::bad_transport_header));
}

TEST_F(Decode, GivesIcmpThePortsOfCommunityId) {
    EXPECT_EQ(feed(ethernet(ip(hosts4, 1, icmp(8, 0, "ping")))), "1 10.0.0.1 8 > 10.0.0.2 0");
    EXPECT_EQ(payload(), "ping");
    const FlowKey request = packet.key;
    feed(ethernet(ip(hosts4.reversed(), 1, icmp(0, 0))));
    EXPECT_EQ(packet.key, request);

    EXPECT_EQ(feed(ethernet(ip(hosts4.reversed(), 1, icmp(3, 1, hello())))),
              "1 10.0.0.2 3 > 10.0.0.1 1");
    EXPECT_EQ(feed(ethernet(ip(hosts6, icmp6, icmp(136, 0)))),
              "58 2001:db8::1 136 > 2001:db8::2 135");
    EXPECT_EQ(feed(ethernet(ip(hosts6, icmp6, icmp(8, 4)))), "58 2001:db8::1 8 > 2001:db8::2 4");
    EXPECT_EQ(feed(ethernet(ip(hosts4, icmp6, icmp(128, 0)))), "58 10.0.0.1 0 > 10.0.0.2 0");
}

TEST_F(Decode, ReadsSctpPortsAndNoOthers) {
    EXPECT_EQ(feed(ethernet(ip(hosts4, 132, hex("0007 0009 00000001 00000000") + "chunk"))),
              "132 10.0.0.1 7 > 10.0.0.2 9");
    EXPECT_EQ(payload(), "chunk");
    EXPECT_EQ(feed(ethernet(ip(hosts4, 50, "secret"))), "50 10.0.0.1 0 > 10.0.0.2 0");
    EXPECT_EQ(payload(), "secret");
}

DecodeOptions verifying() {
    DecodeOptions options;
    options.verify_checksums = true;
    return options;
}

TEST(DecodeChecksums, CoverEveryByteThatWasCaptured) {
    Bench bench(verifying()), trusting;
    for (const Hosts hosts : {hosts4, hosts6}) {
        const std::pair<uint8_t, Data> segments[] = {
            {6, tcp("hello")}, {17, udp("hello")}, {hosts.is_v6() ? 58 : 1, icmp(8, 0, "hello")}};
        for (const auto &[next, segment] : segments) {
            const Data good = ethernet(ip(hosts, next, with_checksum(hosts, next, segment)));
            const Data bad = patched(good, good.size() - 1, "0");
            bench.feed(good + "padding");
            EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
            bench.feed(bad);
            EXPECT_EQ(bench.decoded, Decoded::flow);
            EXPECT_EQ(bench.packet.anomaly, Anomaly::bad_checksum);
            bench.feed_cut(bad, bad.size() - 1);
            EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
            bench.feed(bad.substr(0, bad.size() - 1));
            EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
            trusting.feed(bad);
            EXPECT_EQ(trusting.packet.anomaly, Anomaly::none);
        }
    }
}

TEST(DecodeChecksums, CoverTheInnermostIpv4HeaderAndThoseOfFragments) {
    Bench bench(verifying());
    const auto aged = [](const Data &datagram) { return patched(datagram, 8, u8(1)); };
    const Data unchecked_udp = ip(hosts4, 17, udp("hello"));
    bench.feed(ethernet(aged(ip(routers, 4, unchecked_udp))));
    EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
    bench.feed(ethernet(ip(routers, 4, aged(unchecked_udp))));
    EXPECT_EQ(bench.packet.anomaly, Anomaly::bad_checksum);

    bench.feed(ethernet(aged(fragment(hosts4, 17, 7, 8, false, "hello"))));
    bench.feed(ethernet(fragment(hosts4, 17, 7, 0, true, udp("hello").substr(0, 8))));
    EXPECT_EQ(bench.packet.anomaly, Anomaly::bad_checksum);
}

} // namespace
} // namespace weir::frames
