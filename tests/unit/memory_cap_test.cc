// The order in which things are evicted, with a gauge that the test controls.
#include "plan_support.hh"
#include "weir/memory_gauge.hh"

namespace weir::rig {
namespace {

constexpr uint64_t cap = 1'000'000;
constexpr uint64_t percent = cap / 100;

/// A process that takes what the engine accounts for, and `other` besides.
struct Gauge : MemoryGauge {
    uint64_t resident() override { return other + buffered; }
    void trim() override {}

    uint64_t other = 0;
};

struct Cap : testing::Test, OneScope {
    Cap() {
        options.memory_cap = cap;
        options.gauge = gauge;
    }
    /// Enough packets of one flow for the engine to look at the gauge.
    static void linger(Rig &rig) {
        for (int i = 0; i < 64; ++i)
            rig.send(datagram(1));
    }
    static void send_holes(Rig &rig, uint16_t first_port, uint16_t count) {
        for (uint16_t port = first_port; port < first_port + count; ++port) {
            rig.send(Talk{port}.handshake());
            rig.send(Talk{port}.client(10, "early"));
        }
    }

    std::shared_ptr<Gauge> gauge = std::make_shared<Gauge>();
    Options options = with_tcp();
};

TEST_F(Cap, OneThatLeavesNoRoomForFlowsIsRefused) {
    gauge->other = 66 * percent;
    EXPECT_THROW(Engine(options, plan), std::invalid_argument);
}

TEST_F(Cap, AnEngineMayTakeOverFromOneThatHasFilledIt) {
    gauge->other = percent;
    const Engine old(options, plan);
    gauge->other = 90 * percent;
    EXPECT_NO_THROW(Engine(options, plan));
}

TEST_F(Cap, TheTableStopsGrowingAndGoesOnWhenThereIsRoom) {
    Rig rig({}, options, plan);
    const Counters &counters = rig.engine->counters();
    for (uint16_t port = 1; port <= 1000; ++port)
        rig.send(datagram(port));
    gauge->other = 76 * percent;
    linger(rig);
    for (uint16_t port = 1001; port <= 1100; ++port)
        rig.send(datagram(port));
    EXPECT_EQ(std::pair(counters.active, counters.evicted), std::pair(1000UL, 100UL));

    gauge->other = 0;
    linger(rig);
    rig.send(datagram(2000));
    EXPECT_EQ(counters.active, 1001U);
}

TEST_F(Cap, HistoryGoesFirstThenFragmentsThenHolesThenFlows) {
    Subscription peeking = calling(EventKind::rexmit, [](const Event &, Control &) {});
    peeking.history = 100;
    add(peeking);
    Rig rig({}, options, plan);
    for (uint16_t port = 1; port <= 80; ++port) {
        rig.send(Talk{port}.client(0, "kept"));
        rig.send(frames::ethernet(
            frames::fragment(frames::hosts4, protocol::udp, port, 8, true, Data(2000, 0))));
    }
    send_holes(rig, 100, 80);

    const Counters &counters = rig.engine->counters();
    std::string order;
    while (gauge->other < 105 * percent) {
        gauge->other += percent;
        linger(rig);
        for (const auto &[letter, count] : {std::pair{'h', counters.of(Anomaly::history_limit)},
                                            {'f', counters.of(Anomaly::fragment_evicted)},
                                            {'o', counters.of(Anomaly::hold_limit)},
                                            {'e', counters.evicted}})
            if (count != 0 && order.find(letter) == std::string::npos)
                order += fmt::format("{}{}", letter, gauge->other / percent > 100 ? "!" : "");
        order += order.empty() || order.back() == ' ' ? "" : " ";
        ASSERT_LE(gauge->resident(), std::max(92 * percent, gauge->other));
    }
    EXPECT_EQ(order, "h f o e! ");
}

TEST_F(Cap, EnginesGiveWayByWhatEachHolds) {
    options.threads = 2;
    Rig flooded({}, options, plan);
    Rig calm({}, options, plan);
    send_holes(flooded, 100, 200);
    send_holes(calm, 100, 2);
    linger(flooded);
    linger(calm);

    gauge->other = 94 * percent - gauge->buffered;
    linger(calm);
    linger(flooded);
    EXPECT_EQ(calm.engine->counters().of(Anomaly::hold_limit), 0U);
    EXPECT_LE(gauge->resident(), 92 * percent);
}

TEST_F(Cap, AnEngineWithNoPacketsGivesWayToo) {
    options.threads = 2;
    Rig idle({}, options, plan);
    Rig busy({}, options, plan);
    send_holes(idle, 100, 200);
    linger(idle);

    gauge->other = 94 * percent - gauge->buffered;
    linger(busy);
    idle.engine->process(nullptr, nullptr, 0);
    EXPECT_LE(gauge->resident(), 92 * percent);
}

TEST_F(Cap, MemoryThatDoesNotComeBackCostsNoFurtherFlows) {
    Rig rig({}, options, plan);
    for (uint16_t port = 1; port <= 200; ++port)
        rig.send(datagram(port));
    gauge->other = 110 * percent;
    for (int i = 0; i < 10; ++i)
        linger(rig);
    EXPECT_NEAR(rig.engine->counters().evicted, 20, 1);
}

TEST_F(Cap, InlineEarlySegmentsAreDroppedUntilThereIsRoom) {
    options.flows.forwarding = true;
    Rig rig({}, options, plan);
    send_holes(rig, 1, 500);
    EXPECT_LE(gauge->resident(), 94 * percent);
    EXPECT_GT(rig.engine->counters().dropped, 0U);
    EXPECT_EQ(rig.engine->counters().gap_bytes, 0U);

    for (uint16_t port = 1; port < 400; ++port)
        rig.send(Talk{port}.client(0, "0123456789"));
    const uint64_t dropped = rig.engine->counters().dropped;
    send_holes(rig, 1000, 200);
    EXPECT_EQ(rig.engine->counters().dropped, dropped);
}

TEST(Holes, AFloodOfOneKindLeavesAnOlderHoleOfAnotherAlone) {
    TcpOptions tcp;
    tcp.memory = 20'000;
    Rig rig(EventKind::data, with_tcp(tcp));
    const Talk honest{1};
    rig.send(honest.handshake());
    rig.send({honest.client(0, "a"), honest.client(2, "c")});
    for (uint16_t port = 2; port < 100; ++port)
        rig.send({Talk{port}.syn(), Talk{port}.client(10, "early")});
    rig.take();
    rig.send(honest.client(1, "b"));
    EXPECT_EQ(rig.take(), (Lines{"1 > data 1 b", "1 > data 2 c"}));
}

} // namespace
} // namespace weir::rig
