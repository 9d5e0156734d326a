// Event trees, scopes, timers and verdicts.
#include "engine_rig.hh"
#include "engine/event/bpf_scope.hh"

namespace weir::rig {
namespace {

/// Subscribers that write their names down, and pass the event on if they are filters.
struct Tree {
    Plan::NodeId add(Plan::NodeId parent, const std::string &name, bool is_filter,
                     EventSet events = EventKind::start, bool runs_last = false) {
        const auto make = [this, name, is_filter](const Options &) {
            return subscriber_of([this, name, is_filter](const Event &event, Control &control) {
                calls += name;
                if (is_filter)
                    control.raise(event);
            });
        };
        return plan.add(parent, {make, events, {}, is_filter, runs_last});
    }

    Plan plan;
    std::string calls;
};

TEST(Trees, RunBreadthFirstAndSkipFiltersWithNothingBelow) {
    Tree tree;
    const auto scope = tree.plan.add(Scope{});
    const auto a = tree.add(scope, "A", true);
    const auto b = tree.add(a, "B", true);
    tree.add(b, "c", false);
    tree.add(a, "z", false, EventKind::start, true);
    tree.add(a, "d", false);
    tree.add(tree.add(scope, "E", true), "f", false);
    tree.add(tree.add(scope, "X", true), "Y", true);
    Rig({}, with_tcp(), tree.plan).send(talk.syn());
    EXPECT_EQ(tree.calls, "AEBdzfc");
}

TEST(Trees, AnActionCannotBeAParent) {
    Tree tree;
    const auto action = tree.add(tree.plan.add(Scope{}), "a", false);
    EXPECT_THROW(tree.add(action, "b", false), std::invalid_argument);
}

TEST(Scopes, SeeTheFlowFromItsClientWhicheverEndComesFirst) {
    Tree tree;
    tree.add(tree.plan.add(Scope{BpfScope("src host 10.0.0.1 and tcp dst port 80")}), "web ",
             false);
    tree.add(tree.plan.add(Scope{BpfScope("src port 80")}), "reversed ", false);
    tree.add(tree.plan.add(Scope{BpfScope("ip6 and tcp port 80")}), "v6 ", false);
    Rig rig({}, with_tcp(), tree.plan);
    rig.send(
        {talk.server(0, "late"), datagram(40000), frames::ethernet(frames::hello(frames::hosts6))});
    EXPECT_EQ(tree.calls, "web v6 ");
}

TEST(Timers, EachScopeHasItsOwnPeriodUntilTheFlowEnds) {
    Tree tree;
    tree.add(tree.plan.add(Scope{{}, 110 * second}), "a", false, EventKind::timer);
    tree.add(tree.plan.add(Scope{{}, 200 * second}), "b", false, EventKind::timer);
    Rig rig({}, with_tcp(), tree.plan);
    rig.send(datagram(40000));
    rig.wait(86400 * second);
    EXPECT_EQ(tree.calls, "aba");
}

TEST(Timers, CatchUpOnlySoFarAfterAJumpInTime) {
    Tree tree;
    tree.add(tree.plan.add(Scope{{}, millisecond}), "t", false, EventKind::timer);
    Options options = with_tcp();
    options.flows.idle_timeout = 0;
    Rig rig({}, options, tree.plan);
    rig.send(datagram(40000));
    rig.wait(365 * 86400 * second);
    EXPECT_EQ(tree.calls.size(), 1001U);
}

TEST(Verdicts, ADroppedSegmentNeverReachesTheReceiver) {
    Plan plan;
    plan.on({EventKind::packet, Hook::sender}, [](const Event &event, Control &control) {
        if (event.packet->payload.text() == "evil")
            control.drop_packet();
    });
    Rig rig(EventSet(EventKind::data) | EventKind::rexmit, with_tcp(), plan);
    rig.send(talk.handshake());
    EXPECT_TRUE(rig.send(talk.client(0, "evil")).drop);
    EXPECT_FALSE(rig.send(talk.client(0, "good")).drop);
    EXPECT_EQ(rig.finish(), Lines{"1 > data 0 good"});
}

TEST(Verdicts, NeitherAResetNorASynUnblocks) {
    Rig rig({});
    rig.send(talk.handshake());
    rig.engine->block(rig.send(talk.client(0, "a")).flow);
    EXPECT_TRUE(rig.send(talk.segment(to_server, tcp_flag::rst, 1, 0)).drop);
    rig.wait(1000 * second);
    // The SYN passes, since it may begin a new connection, but nothing answers it.
    EXPECT_FALSE(rig.send(Talk{40000, {7, 8}}.syn()).drop);
    EXPECT_TRUE(rig.send(talk.client(1, "b")).drop);
}

TEST(Verdicts, TheDroppedPieceOfADatagramStaysDropped) {
    using namespace frames;
    Plan plan;
    plan.on(EventKind::start, [](const Event &, Control &control) { control.block_flow(); });
    Options options = with_tcp();
    options.flows.forwarding = true;
    Rig rig({}, options, plan);
    const auto piece = [](uint16_t id, size_t offset, const Data &data) {
        return ethernet(fragment(hosts4, protocol::udp, id, offset, offset == 0, data));
    };
    EXPECT_FALSE(rig.send(piece(7, 0, udp("12345678").substr(0, 8))).drop);
    EXPECT_TRUE(rig.send(piece(7, 8, "12345678")).drop);
    EXPECT_TRUE(rig.send(piece(7, 8, "1234567X")).drop);
    EXPECT_FALSE(rig.send(piece(8, 8, "12345678")).drop);
    rig.wait(61 * second);
    EXPECT_FALSE(rig.send(piece(7, 8, "12345678")).drop);
}

TEST(Verdicts, AFlowThatIsEndingIsNotCalledBlocked) {
    bool dropping = true;
    Plan plan;
    plan.on(EventKind::end, [&](const Event &, Control &control) {
        control.block_flow();
        dropping = control.dropping();
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(datagram(40000));
    rig.finish();
    EXPECT_FALSE(dropping);
}

TEST(Verdicts, IgnoringFreesBuffersAndKeepsOnlyTheEnd) {
    Plan plan;
    plan.on(EventKind::data, [](const Event &, Control &control) { control.ignore_flow(); });
    Rig rig(EventKind::end, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send({talk.client(9, "x"), talk.server(9, "y")});
    EXPECT_GT(rig.engine->counters().held_memory, 0U);
    rig.send({talk.client(0, "a"), talk.client(5, "b")});
    EXPECT_EQ(rig.engine->counters().held_memory, 0U);
    EXPECT_EQ(rig.engine->counters().stream_bytes, 1U);
    EXPECT_EQ(rig.finish(), Lines{"1 end shutdown 5+2"});
}

} // namespace
} // namespace weir::rig
