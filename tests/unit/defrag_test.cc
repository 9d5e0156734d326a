// Defragmentation, for both versions of IP.
#include <random>

#include "decode_frames.hh"

namespace weir::frames {
namespace {

class Defrag : public testing::TestWithParam<Hosts> {
  protected:
    /// A 48-byte UDP datagram, unless told otherwise.
    static Data message(char fill, size_t size = 40) { return udp(Data(size, fill)); }

    static Data piece(const Data &whole, size_t begin, size_t end, uint16_t id = 7) {
        return ethernet(fragment(GetParam(), protocol::udp, id, begin, end < whole.size(),
                                 whole.substr(begin, end - begin)));
    }

    /// Sends 16-byte pieces, numbered from 1. Whether the last, and no other, gave a flow.
    bool finishes(const Data &whole, std::initializer_list<size_t> order) {
        size_t flows = 0;
        for (const size_t number : order) {
            bench.feed(piece(whole, 16 * (number - 1), 16 * number));
            flows += bench.decoded == Decoded::flow;
        }
        return flows == 1 && bench.decoded == Decoded::flow;
    }

    Bench bench;
};

INSTANTIATE_TEST_SUITE_P(, Defrag, testing::Values(hosts4, hosts6),
                         [](const auto &info) { return info.param.is_v6() ? "IPv6" : "IPv4"; });

TEST_P(Defrag, RebuildsTheDatagramThatWasSent) {
    const Data whole = message('a', 2000);
    const Data first = piece(whole, 0, 1232, 0), last = piece(whole, 1232, 2008, 0);
    EXPECT_EQ(bench.feed(first), "fragment");
    bench.feed(last + "padding");
    ASSERT_EQ(bench.decoded, Decoded::flow);
    EXPECT_EQ(bench.packet.ip.text(), ip(GetParam(), protocol::udp, whole));
    EXPECT_EQ(bench.packet.key.port[1], 53);
    EXPECT_EQ(bench.packet.payload_length, 2000U);
    EXPECT_EQ(bench.packet.frames, 2U);
    EXPECT_EQ(bench.packet.frame_bytes, first.size() + last.size() + 7);
    EXPECT_EQ(bench.decoder.fragment_memory(), 0U);
    EXPECT_EQ(bench.decoder.next_expiry(), never);
}

TEST(DefragHeaders, ComeFromTheFirstPieceAndAnIdMayBeReused) {
    Bench bench;
    const Data record_route = hex("070704 00000000 00");
    for (const char fill : {'a', 'b'}) {
        const Data whole = udp(Data(40, fill));
        for (const size_t at : {32, 16, 16})
            EXPECT_EQ(
                bench.feed(ethernet(fragment(hosts4, 17, 7, at, at < 32, whole.substr(at, 16)))),
                "fragment");
        bench.feed(ethernet(ipv4(hosts4, 17, whole.substr(0, 16), record_route, 7 << 16 | 0x2000)));
        EXPECT_EQ(bench.packet.ip.text(), ipv4(hosts4, 17, whole, record_route, 7 << 16));
        EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
    }
}

TEST(DefragHeaders, KeepExtensionsOnBothSidesOfTheFragmentHeader) {
    Bench bench;
    const Data options = hex("00 0104 00000000");
    const Data rest = u8(6) + options + tcp("hello");
    bench.feed(
        ethernet(ip(hosts6, 0, u8(44) + options + hex("3c00 0001 00000007") + rest.substr(0, 16))));
    EXPECT_EQ(bench.feed(ethernet(fragment(hosts6, 59, 7, 16, false, rest.substr(16)))), hello6);
    EXPECT_EQ(bench.packet.ip.text(), ip(hosts6, 0, u8(60) + options + rest));
}

TEST_P(Defrag, MatchesAPlainModel) {
    std::mt19937 random(1);
    for (uint16_t id = 0; id < 500; ++id) {
        const size_t size = 16 + random() % 100;
        const Data versions[] = {message('a', size - 8), message('b', size - 8)};
        Data model(size, '?');
        bool conflict = false;
        uint32_t frames = 0;
        do {
            const Data &version = versions[random() % 16 == 0];
            const size_t begin = random() % size / 8 * 8;
            const size_t end = std::min(size, begin + 8 * (1 + random() % 4));
            if (end - begin == size)
                continue;
            for (size_t at = begin; at < end; ++at) {
                if (model[at] == '?')
                    model[at] = at < 8 ? 'h' : version[at];
                conflict |= at >= 8 && model[at] != version[at];
            }
            bench.feed(piece(version, begin, end, id));
            ++frames;
            ASSERT_EQ(bench.decoded == Decoded::flow, model.find('?') == Data::npos);
        } while (model.find('?') != Data::npos);
        ASSERT_EQ(bench.payload(), model.substr(8));
        ASSERT_EQ(bench.packet.anomaly, conflict ? Anomaly::fragment_conflict : Anomaly::none);
        ASSERT_EQ(bench.packet.frames, frames);
    }
}

TEST_P(Defrag, TheFirstEndWins) {
    bench.feed(piece(message('a'), 16, 48));
    bench.feed(piece(message('a', 56), 48, 64));
    ASSERT_TRUE(finishes(message('a'), {1}));
    EXPECT_EQ(bench.payload(), Data(40, 'a'));
    EXPECT_EQ(bench.packet.anomaly, Anomaly::fragment_conflict);
}

TEST_P(Defrag, ALateCopyDoesNotPoisonTheNextDatagram) {
    char fill = 'a';
    for (const size_t late : {1, 2, 3}) {
        for (const bool backwards : {false, true}) {
            const Data old = message(fill++), next = message(fill++);
            ASSERT_TRUE(finishes(old, {1, 2, 3}));
            ASSERT_FALSE(finishes(old, {late}));
            ASSERT_TRUE(backwards ? finishes(next, {3, 2, 1}) : finishes(next, {1, 2, 3}));
            EXPECT_EQ(bench.payload(), next.substr(8));
            EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
        }
    }
}

TEST_P(Defrag, ALateCopyIsNoLossAndStartsNoClock) {
    finishes(message('a'), {1, 2, 3, 3});
    bench.now = 59 * second;
    finishes(message('b'), {1});
    bench.now = 61 * second;
    EXPECT_TRUE(finishes(message('b'), {2, 3}));
    finishes(message('b'), {3});
    bench.decoder.expire(never);
    EXPECT_TRUE(bench.decoder.take_losses().empty());
}

TEST_P(Defrag, RepeatsCountIfTheyMakeAWholeOrTheChecksumFits) {
    EXPECT_TRUE(finishes(message('a'), {1, 2, 3}));
    EXPECT_TRUE(finishes(message('a'), {1, 2, 3}));
    const Data same_tail = with_checksum(GetParam(), 17, udp("b" + Data(39, 'a')));
    EXPECT_TRUE(finishes(same_tail, {3, 2, 1}));
    EXPECT_EQ(bench.payload(), same_tail.substr(8));
}

TEST_P(Defrag, KeepsVlansApart) {
    const auto on_vlan = [](uint16_t id, Data frame) {
        return frame.insert(12, u16(0x8100) + u16(id));
    };
    bench.feed(on_vlan(1, piece(message('a'), 0, 16)));
    EXPECT_EQ(bench.feed(on_vlan(2, piece(message('b'), 16, 48))), "fragment");
    bench.feed(on_vlan(1, piece(message('a'), 16, 48)));
    EXPECT_EQ(bench.payload(), Data(40, 'a'));
    EXPECT_EQ(bench.packet.key.vlan[0], 1);
}

TEST_P(Defrag, CutPiecesMakeACutPacket) {
    const Data whole = message('a', 2000), first = piece(whole, 0, 1232);
    bench.feed_cut(first, 96);
    bench.feed_cut(piece(whole, 1232, 2008), 96);
    ASSERT_EQ(bench.decoded, Decoded::flow);
    EXPECT_EQ(bench.payload(), first.substr(0, 96).substr(first.size() - 1224));
    EXPECT_EQ(bench.packet.payload_length, 2000U);
    EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
}

TEST_P(Defrag, TakesTheLongestDatagramBackwardsAndNoLonger) {
    const size_t longest = GetParam().is_v6() ? 65535 : 65515;
    const Data whole = message('a', longest - 8);
    for (size_t end = longest, begin = 0; end > 0; end = begin) {
        begin = (end - 1) / 8 * 8;
        bench.feed(piece(whole, begin, end));
    }
    EXPECT_EQ(bench.payload(), whole.substr(8));
    EXPECT_EQ(bench.feed(piece(whole + "a", 65000, longest + 1)), orphan(Anomaly::bad_fragment));
    EXPECT_EQ(bench.feed(piece(whole, 8, 8)), orphan(Anomaly::bad_fragment));
}

TEST(DefragHeaders, MayMakeTheWholeTooLong) {
    Bench bench;
    bench.feed(ethernet(fragment(hosts4, 17, 7, 8, false, Data(65507, 'a'))));
    EXPECT_EQ(bench.feed(ethernet(ipv4(hosts4, 17, udp(""), Data(4, 1), 7 << 16 | 0x2000))),
              orphan(Anomaly::bad_fragment));
    EXPECT_EQ(bench.decoder.fragment_memory(), 0U);
}

TEST_P(Defrag, WorksInsideAndOutsideATunnelAtOnce) {
    const Data whole = message('a');
    uint16_t outer_id = 0;
    for (const Data &inner : {piece(whole, 24, 48), piece(whole, 0, 24)}) {
        const Data outer = udp(hex("08000000 00000700") + inner, 50000, 4789);
        EXPECT_EQ(
            bench.feed(ethernet(fragment(routers, 17, ++outer_id, 0, true, outer.substr(0, 32)))),
            "fragment");
        bench.feed(ethernet(fragment(routers, 17, outer_id, 32, false, outer.substr(32))));
    }
    ASSERT_EQ(bench.decoded, Decoded::flow);
    EXPECT_EQ(bench.payload(), whole.substr(8));
    EXPECT_EQ(bench.packet.frames, 4U);
    EXPECT_EQ(bench.packet.tunnels, 1);
}

TEST_P(Defrag, GivesUpAtTheTimeout) {
    bench.now = 5 * second;
    finishes(message('a'), {1});
    bench.now = 6 * second;
    finishes(message('a'), {2});
    EXPECT_EQ(bench.decoder.next_expiry(), 65 * second);
    bench.decoder.expire(65 * second - 1);
    EXPECT_TRUE(bench.decoder.take_losses().empty());
    bench.now = 65 * second;
    EXPECT_FALSE(finishes(message('a'), {3}));
    EXPECT_EQ(bench.decoder.take_losses().size(), 1U);
    bench.decoder.expire(never);
    EXPECT_EQ(bench.decoder.take_losses().size(), 1U);
    EXPECT_EQ(bench.decoder.fragment_memory(), 0U);
}

TEST_P(Defrag, EvictsTheOldestAtTheMemoryLimit) {
    DecodeOptions options;
    options.fragment_memory = 20'000;
    Bench small(options);
    const Data whole = message('a', 2000);
    for (uint16_t id = 0; id < 100; ++id) {
        small.feed(piece(whole, 0, 1232, id));
        ASSERT_LE(small.decoder.fragment_memory(), options.fragment_memory);
    }
    const uint64_t evicted = small.decoder.take_losses().size();
    EXPECT_GE(evicted, 100 - options.fragment_memory / 1232);
    small.feed(piece(whole, 1232, 2008, evicted));
    EXPECT_EQ(small.decoded, Decoded::flow);
    EXPECT_EQ(small.feed(piece(whole, 1232, 2008, evicted - 1)), "fragment");
}

} // namespace
} // namespace weir::frames
