// Timeouts, eviction and flow IDs.
#include <map>
#include <random>

#include "engine/flow/lost_flows.hh"
#include "plan_support.hh"

namespace weir::rig {
namespace {

TEST(Timeouts, APacketAtTheDeadlineStartsANewFlow) {
    Rig rig(EventKind::end);
    rig.send(datagram(40000));
    rig.now += 300 * second - millisecond - 1;
    EXPECT_FALSE(rig.send(datagram(40000)).first);
    rig.now += 300 * second - millisecond;
    EXPECT_TRUE(rig.send(datagram(40000)).first);
    EXPECT_EQ(rig.take(), Lines{"1 end timeout 2+0"});
}

TEST(Timeouts, ClosingShortensAnEstablishedFlowsWait) {
    Rig rig(EventKind::end);
    const Talk talk;
    rig.send(talk.handshake());
    rig.wait(1000 * second);
    rig.send({talk.fin(to_server, 0, 0), talk.fin(to_client, 0, 1)});
    rig.wait(119 * second);
    EXPECT_EQ(rig.take(), Lines{});
    rig.wait(2 * second);
    EXPECT_EQ(rig.take(), Lines{"1 end timeout 3+2"});
}

TEST(Timeouts, ZeroNeverExpires) {
    Options options = with_tcp();
    options.flows.idle_timeout = 0;
    Rig rig(EventKind::end, options);
    rig.send(datagram(40000));
    for (int day = 0; day < 400; ++day)
        rig.wait(86400 * second);
    EXPECT_EQ(rig.finish(), Lines{"1 end shutdown 1+0"});
}

TEST(Timeouts, TimeSteppingBackSplitsNoFlow) {
    Rig rig(EventKind::end);
    // Two interfaces whose clocks are a day apart.
    for (int turn = 0; turn < 5; ++turn) {
        rig.now = epoch + turn * second;
        rig.send(datagram(40000));
        rig.now -= 86400 * second;
        rig.send(datagram(40001));
    }
    EXPECT_EQ(rig.finish(), (Lines{"1 end shutdown 5+0", "2 end shutdown 5+0"}));
}

TEST(Timeouts, GoOnAfterOneTimestampFromTheFuture) {
    Time ended = 0;
    Plan plan;
    plan.on(EventKind::end, [&](const Event &event, Control &) { ended = event.time; });
    Rig rig(EventKind::end, with_tcp(), plan);
    rig.now = epoch + 1000 * 86400 * second;
    rig.send(datagram(40000));
    rig.now = epoch;
    rig.send(datagram(40001));
    for (int step = 0; step < 310; ++step) {
        rig.now += second;
        rig.send(datagram(40002));
    }
    EXPECT_EQ(rig.take(), (Lines{"1 end timeout 1+0", "2 end timeout 1+0"}));
    EXPECT_EQ((ended - epoch) / (10 * second), 30);
}

TEST(Timeouts, NoFlowEndsEarlyOrMoreThanATickLate) {
    for (const Time idle : {2 * second, 300 * second, 20'000 * second}) {
        Options options = with_tcp();
        options.flows.idle_timeout = idle;
        std::map<uint16_t, Time> last_seen;
        Plan plan;
        plan.on(EventKind::end, [&](const Event &event, Control &) {
            const uint16_t port = event.flow->source_port(to_server);
            EXPECT_GE(event.time, last_seen.at(port) + idle);
            last_seen.erase(port);
        });
        Rig rig({}, options, plan);
        std::mt19937_64 random(idle);
        for (int step = 0; step < 3000; ++step) {
            rig.wait(random() % (random() % 50 ? idle / 40 : idle * 2));
            const uint16_t port = 40000 + random() % 50;
            rig.send(datagram(port));
            last_seen[port] = rig.now;
            for (const auto &[other, time] : last_seen)
                ASSERT_LT(rig.now, time + idle + 270 * millisecond) << other;
        }
        EXPECT_GT(rig.engine->counters().flows, 500U);
    }
}

Options with_capacity(uint32_t capacity) {
    Options options = with_tcp();
    options.flows.capacity = capacity;
    return options;
}

TEST(Eviction, AFloodTakesNoEstablishedFlow) {
    Rig rig(EventKind::data, with_capacity(8));
    const Talk talk;
    rig.send(talk.handshake());
    for (uint16_t port = 41000; port < 42000; ++port)
        rig.send(port % 2 ? Talk{port}.syn() : Talk{port}.client(0, ""));
    rig.send(talk.client(0, "still here"));
    EXPECT_EQ(rig.take(), Lines{"1 > data 0 still here"});
    EXPECT_EQ(rig.engine->counters().evicted, 993U);
}

TEST(Eviction, TakesTheQuietestAndABlockedFlowLast) {
    Rig rig(EventKind::end, with_capacity(3));
    rig.engine->block(rig.send(Talk{1}.syn()).flow);
    for (const uint16_t port : {40002, 40003}) {
        rig.send(Talk{port}.handshake());
        rig.wait(second);
    }
    rig.send(Talk{40002}.client(0, "busy"));
    rig.send(Talk{40004}.handshake());
    EXPECT_EQ(rig.take(), Lines{"3 end forced 2+1"});
}

struct Inspected : testing::Test, OneScope {
    Inspected() {
        Subscription reader = calling(EventKind::data, [](const Event &, Control &) {});
        reader.inspects = true;
        add(reader);
    }

    Options options = with_tcp();
};

TEST_F(Inspected, AConnectionEndsAtItsOwnTimeoutCountedFromItsLastPacket) {
    options.flows.inspected_timeout = 20'000 * second;
    Rig rig(EventKind::end, options, plan);
    rig.send(Talk{}.handshake());
    rig.wait(15'000 * second);
    rig.send(Talk{}.client(0, "awake"));
    rig.wait(19'999 * second);
    EXPECT_EQ(rig.take(), Lines{});
    rig.wait(2 * second);
    EXPECT_EQ(rig.take(), Lines{"1 end timeout 3+1"});
}

TEST_F(Inspected, OneThatIsPastItsTimeoutIsEvictedBeforeAHandshake) {
    options.flows.capacity = 2;
    Rig rig(EventSet(EventKind::end) | EventKind::error, options, plan);
    rig.send({Talk{1}.client(0, "old"), Talk{1}.server(0, "", 3)});
    rig.wait(8000 * second);
    rig.send({Talk{2}.syn(), Talk{3}.syn()});
    EXPECT_EQ(rig.take(), Lines{"1 end forced 1+1"});
}

TEST_F(Inspected, InlineTheActiveTimeoutSplitsNoConnection) {
    options.flows.forwarding = true;
    options.flows.active_timeout = 10 * second;
    Rig rig({}, options, plan);
    rig.send(Talk{}.handshake());
    rig.wait(60 * second);
    const Outcome later = rig.send(Talk{}.client(0, "more"));
    EXPECT_FALSE(later.first || later.drop);
}

TEST_F(Inspected, BlocksPassToTheEngineThatTakesOver) {
    options.flows.forwarding = true;
    options.lost_flows = std::make_shared<LostFlows>(options);
    Rig old(EventKind::error, options, plan);
    old.engine->block(old.send(Talk{40001}.client(0, "bad")).flow);
    old.engine->block(old.send(datagram(40002)).flow);
    old.send(Talk{40003}.client(0, "good"));
    Rig next(EventKind::error, options, plan);

    old.engine->hand_over();
    old.engine->finish(EndReason::reload);

    EXPECT_TRUE(next.send(Talk{40001}.server(0, "", 3)).drop);
    EXPECT_TRUE(next.send(datagram(40002)).drop);
    EXPECT_FALSE(next.send(Talk{40003}.client(4, "more")).drop);
    EXPECT_EQ(old.take(), Lines{"3 > error state_evicted"});
    EXPECT_EQ(next.take(), (Lines{"1 < error flow_evicted", "2 > error flow_evicted"}));
}

TEST(FlowId, OutlivesItsFlowHarmlessly) {
    Rig rig({}, with_capacity(1));
    const FlowId old = rig.send(datagram(40000)).flow;
    ASSERT_NE(rig.engine->find(old), nullptr);
    const FlowId current = rig.send(datagram(40001)).flow;
    ASSERT_EQ(slot_of(current), slot_of(old));
    EXPECT_EQ(rig.engine->find(old), nullptr);
    rig.engine->block(old);
    EXPECT_FALSE(rig.send(datagram(40001)).drop);
    rig.engine->block(current);
    EXPECT_TRUE(rig.send(datagram(40001, to_client)).drop);
    rig.finish();
    EXPECT_EQ(rig.engine->find(current), nullptr);
}

TEST(Finish, EndsFlowsOldestFirstAndLeavesTheEngineUsable) {
    Rig rig(EventKind::end, with_capacity(2));
    rig.send({datagram(40000), datagram(40001), datagram(40002)});
    EXPECT_EQ(rig.finish(),
              (Lines{"1 end forced 1+0", "2 end shutdown 1+0", "3 end shutdown 1+0"}));
    rig.send(datagram(40002));
    EXPECT_EQ(rig.finish(), Lines{"4 end shutdown 1+0"});
}

} // namespace
} // namespace weir::rig
