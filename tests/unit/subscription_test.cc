// Subscriptions that change, filters with several events, guards, timers and contexts.
#include <random>

#include "plan_support.hh"
#include "weir/monitor.hh"

namespace weir::rig {
namespace {

struct Subscriptions : testing::Test, OneScope {
    Subscription writing(const std::string &name, EventSet events, bool subscribed = true) {
        Subscription subscription =
            calling(events, [this, name](const Event &, Control &) { calls += name; });
        subscription.subscribed = subscribed;
        return subscription;
    }
    std::string take() { return std::exchange(calls, {}); }

    std::string calls;
};

TEST(Contexts, HoldNothingForAFlowWhoseContextCouldNotBeMade) {
    struct Unmakeable {
        Unmakeable() { throw std::bad_alloc(); }
    };
    Contexts<Unmakeable> contexts(4);
    EXPECT_THROW(contexts[1], std::bad_alloc);
    EXPECT_EQ(contexts.find(1), nullptr);
    EXPECT_EQ(contexts.size(), 0U);
}

TEST_F(Subscriptions, ChangeAtTheNextBuiltInEventOfThatFlowOnly) {
    NodeId early = 0;
    NodeId late = 0;
    add(on_sending, [&](const Event &event, Control &control) {
        if (event.flow->serial == 1) {
            control.unsubscribe(early);
            control.subscribe(late);
        }
    });
    early = add(writing("e", EventKind::packet));
    late = add(writing("l", EventKind::packet, false));
    Rig rig({}, with_tcp(), plan);
    rig.send(datagram(1));
    EXPECT_EQ(take(), "el"); // on the sender's hook, then on the receiver's
    rig.send(datagram(2));
    EXPECT_EQ(take(), "ee");
    rig.send(datagram(1));
    EXPECT_EQ(take(), "ll");
}

TEST_F(Subscriptions, AFilterRunsOnlyWhileSomethingBelowItIsOnUnlessItActs) {
    Subscription filter = calling(on_sending, [&](const Event &event, Control &control) {
        calls += "F";
        control.raise(event);
    });
    filter.is_filter = true;
    const auto once = calling({}, [&](const Event &, Control &control) {
        calls += "c";
        control.unsubscribe(control.self());
    });
    plan.add(add(filter), once);
    filter.acts = true;
    plan.add(add(filter), once);
    Rig({}, with_tcp(), plan).send({datagram(1), datagram(1)});
    EXPECT_EQ(calls, "FFccF");
}

TEST_F(Subscriptions, UnsubscribingAScopeSilencesItAndUnknownNodesAreHarmless) {
    add(on_sending, [&](const Event &, Control &control) {
        control.subscribe(12345);
        control.unsubscribe(scope);
    });
    add(writing("p", EventKind::packet));
    add(writing("e", EventKind::end));
    Rig rig({}, with_tcp(), plan);
    rig.send({datagram(1), datagram(1)});
    rig.finish();
    EXPECT_EQ(calls, "p");
}

TEST_F(Subscriptions, EachBranchReachesItsOwnAndThoseOfTheWholeFilterInTurn) {
    Subscription filter = calling(EventKind::start, [&](const Event &event, Control &control) {
        for (const uint32_t branch : {2, 1, 0})
            control.raise_on(branch, event);
    });
    filter.is_filter = true;
    const NodeId parent = add(filter);
    for (const auto &[name, branch] :
         {std::pair{"a", 0U}, {"*", Subscription::every_branch}, {"c", 2U}}) {
        Subscription child = writing(name, {});
        child.branch = branch;
        plan.add(parent, child);
    }
    Rig({}, with_tcp(), plan).send(datagram(1));
    EXPECT_EQ(calls, "*c*a*");
}

TEST_F(Subscriptions, AFilterCanAskWhichOfItsEventsAreWanted) {
    Subscription filter = calling(EventKind::start, [&](const Event &, Control &control) {
        calls = fmt::format("{} {}", control.wanted(0), control.wanted(1));
    });
    filter.is_filter = true;
    Subscription child = writing("c", {});
    child.branch = 1;
    plan.add(add(filter), child);
    Rig({}, with_tcp(), plan).send(datagram(1));
    EXPECT_EQ(calls, "false true");
}

TEST_F(Subscriptions, GuardsCallWhomASeriesOfTestsWould) {
    using Key = uint64_t (*)(const Event &);
    const Key port = [](const Event &event) -> uint64_t {
        return event.flow->source_port(to_server);
    };
    const Key mirrored = [](const Event &event) -> uint64_t {
        return 200 - event.flow->source_port(to_server);
    };
    std::mt19937 random(1);
    std::vector<Guard> guards;
    for (int i = 0; i < 300; ++i) {
        const uint64_t low = 1 + random() % 150;
        const Key key = i % 37 == 0 ? nullptr : i / 20 % 2 ? port : mirrored;
        guards.push_back({key, low, low + random() % 6 - 1});
        Subscription subscription = writing(fmt::format("{} ", i), EventKind::start);
        subscription.guard = guards.back();
        add(subscription);
    }
    Rig rig({}, with_tcp(), plan);
    for (uint64_t from = 54; from < 200; ++from) {
        std::string expected;
        for (size_t i = 0; i < guards.size(); ++i) {
            const uint64_t value = guards[i].key == port ? from : 200 - from;
            if (!guards[i].key || (value >= guards[i].low && value <= guards[i].high))
                expected += fmt::format("{} ", i);
        }
        rig.send(datagram(from));
        ASSERT_EQ(take(), expected) << from;
    }
}

/// Each flow switches on the subscribers that the bits of its port name.
struct Switches : Subscriptions {
    static constexpr unsigned count = 10;
    Switches() {
        add(EventKind::start, [&](const Event &event, Control &control) {
            const unsigned port = event.flow->source_port(to_server);
            for (unsigned turn = 0; turn < count; ++turn)
                if (const unsigned bit = (turn + port / 1024) % count; port >> bit & 1)
                    control.subscribe(control.self() + 1 + bit);
        });
        for (unsigned bit = 0; bit < count; ++bit)
            add(writing(std::to_string(bit), {EventKind::packet, Hook::receiver}, false));
    }
    static std::string names_in(unsigned port) {
        std::string names;
        for (unsigned bit = 0; bit < count; ++bit)
            names += port >> bit & 1 ? std::to_string(bit) : "";
        return names;
    }
};

TEST_F(Switches, EqualSetsAreOneForestInWhateverOrderTheyWereReached) {
    Rig rig({}, with_tcp(), plan);
    for (unsigned round = 1; round < 60; ++round)
        for (const unsigned bits : {1, 2, 3})
            rig.send(datagram(round * 1024 + bits));
    EXPECT_EQ(rig.engine->counters().forests, 4U);
}

TEST_F(Switches, ForestsThatNoFlowHoldsMakeRoom) {
    Options options = with_tcp();
    options.flows.capacity = 4;
    options.forest_memory = 64 << 10;
    Rig rig({}, options, plan);
    for (unsigned port = 1024; port < 2048; ++port) {
        rig.send(datagram(port));
        ASSERT_EQ(take(), names_in(port));
        ASSERT_LT(rig.engine->counters().forest_memory, options.forest_memory * 3 / 2);
    }
}

TEST_F(Switches, AtTheLimitAChangeIsRefusedWholeAndCounted) {
    Options options = with_tcp();
    options.forest_memory = 64 << 10;
    Rig rig({}, options, plan);
    uint64_t refused = 0;
    for (unsigned port = 1025; port < 2048; ++port) {
        rig.send(datagram(port));
        const std::string called = take();
        refused += called.empty();
        ASSERT_TRUE(called.empty() || called == names_in(port));
    }
    EXPECT_GT(refused, 0U);
    EXPECT_EQ(rig.engine->counters().of(Anomaly::subscription_limit), refused);
}

TEST_F(Switches, InlineAFlowThatCannotBeSubscribedIsBlocked) {
    Options options = with_tcp();
    options.forest_memory = 64 << 10;
    options.flows.forwarding = true;
    Rig rig({}, options, plan);
    for (unsigned port = 1025; port < 2048; ++port) {
        const bool dropped = rig.send(datagram(port)).drop;
        ASSERT_EQ(dropped, take().empty());
    }
    EXPECT_GT(rig.engine->counters().dropped, 0U);
}

TEST_F(Subscriptions, InlineAFlowThatCannotJoinItsScopeIsBlocked) {
    plan.add(Scope{[](const Flow &, const Packet &) { return true; }});
    plan.add(Scope{[](const Flow &flow, const Packet &) { return flow.serial == 1; }});
    Options options = with_tcp();
    options.forest_memory = 1;
    options.flows.forwarding = true;
    Rig rig(EventKind::error, options, plan);
    EXPECT_TRUE(rig.send(datagram(40000)).drop);
    EXPECT_EQ(rig.take(), Lines{"0 > error subscription_limit"});
}

TEST_F(Subscriptions, AnErrorMayLeadToOneOtherError) {
    add(EventKind::start, [](const Event &, Control &control) { control.report(Anomaly::gap); });
    add(EventKind::error, [](const Event &event, Control &control) {
        control.report(event.anomaly == Anomaly::gap ? Anomaly::bad_message : Anomaly::gap);
    });
    Rig rig(EventKind::error, with_tcp(), plan);
    rig.send(datagram(40000));
    EXPECT_EQ(rig.take(), (Lines{"1 > error gap 0+0", "1 > error bad_message"}));
}

TEST_F(Subscriptions, AFlowThatAHandlerEndsHasOneEndBeforeTheNextPacket) {
    add(EventSet(EventKind::data) | EventKind::end,
        [](const Event &, Control &control) { control.end_flow(); });
    Rig rig(EventSet(EventKind::data) | EventKind::end, with_tcp(), plan);
    rig.send({talk.client(0, "a"), talk.client(1, "b")});
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 a", "1 end forced 1+0", "2 > data 0 b"}));
}

using OwnTimers = Subscriptions;

TEST_F(OwnTimers, RingOnceForTheirSubscriberAndCanBeSetFromATimer) {
    add(EventKind::start, [&](const Event &event, Control &control) {
        calls += fmt::format("{}@{} ", name_of(event.kind), (event.time - epoch) / millisecond);
        if (event.time < epoch + 25 * millisecond)
            control.set_timer(10 * millisecond);
    });
    add(writing("other", EventKind::timer));
    Rig rig({}, with_tcp(), plan);
    rig.send(datagram(1));
    EXPECT_EQ(rig.engine->next_timer(), epoch + 11 * millisecond);
    rig.wait(second);
    EXPECT_EQ(calls, "start@1 timer@11 timer@21 timer@31 ");
    EXPECT_EQ(rig.engine->next_timer(), never);
}

TEST_F(OwnTimers, EndWithTheirSubscriptionOrFlowOrOnRequest) {
    add(EventKind::start, [&](const Event &event, Control &control) {
        const uint64_t serial = event.flow->serial;
        if (event.kind == EventKind::timer) {
            calls += std::to_string(serial);
            return;
        }
        control.set_timer(serial == 4 ? 1000 * second : second);
        if (serial == 1)
            control.cancel_timer();
        if (serial == 2)
            control.unsubscribe(control.self());
        if (serial == 3)
            control.ignore_flow();
    });
    Rig rig({}, with_tcp(), plan);
    for (const uint16_t port : {1, 2, 3, 4, 5})
        rig.send(datagram(port));
    rig.wait(2000 * second);
    EXPECT_EQ(calls, "5");
}

TEST_F(OwnTimers, OneThatIsSetFromATimerIsOnTimeInALongSilence) {
    int sets = 0;
    add(EventKind::start, [&](const Event &event, Control &control) {
        calls += fmt::format("{} ", (event.time - epoch) / millisecond);
        if (++sets <= 3)
            control.set_timer(millisecond);
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(datagram(1));
    rig.wait(100 * second);
    EXPECT_EQ(calls, "1 2 3 4 ");
}

TEST_F(OwnTimers, OneThatSetsItselfWithNoSpanCannotStallTheEngine) {
    uint64_t rung = 0;
    add(EventKind::start, [&](const Event &, Control &control) {
        ++rung;
        control.set_timer(0);
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(datagram(1));
    rig.wait(100 * second);
    EXPECT_GE(rung, 1000U);
    EXPECT_LE(rung, 1002U);
}

TEST(ScopeTimers, StartWhenSomeoneSubscribes) {
    Plan plan;
    const NodeId scope = plan.add(Scope{{}, second});
    int ticks = 0;
    Subscription ticking = calling(EventKind::timer, [&](const Event &, Control &control) {
        if (++ticks == 3)
            control.unsubscribe(control.self());
    });
    ticking.subscribed = false;
    const NodeId node = plan.add(scope, ticking);
    plan.add(scope,
             calling(EventKind::data, [&](const Event &, Control &c) { c.subscribe(node); }));
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.wait(10 * second);
    EXPECT_EQ(ticks, 0);
    rig.send(talk.client(0, "x"));
    rig.wait(10 * second);
    EXPECT_EQ(ticks, 3);
    EXPECT_EQ(rig.engine->next_timer(), never);
}

/// Its context owns memory, so that a sanitizer sees one that is freed too soon or never.
class Collector final : public Monitor<std::string> {
  public:
    using Monitor::Monitor;
    void on(const Event &event, std::string &text, Control &control) override {
        control.unsubscribe(event.chunk.offset == 0 ? Plan::none : control.self());
        text += std::string(40, ' ').append(event.chunk.bytes.text());
    }
};

TEST_F(Subscriptions, AContextEndsWithTheSubscriptionOrIfKeptWithTheFlow) {
    for (const bool keeps_state : {false, true}) {
        OneScope one;
        const Collector *collector = nullptr;
        Subscription collecting;
        collecting.events = EventKind::data;
        collecting.keeps_state = keeps_state;
        collecting.make = [](const Options &options) {
            return std::make_unique<Collector>(options);
        };
        const NodeId node = one.add(collecting);
        one.add(EventKind::end, [&](const Event &event, Control &control) {
            collector = static_cast<Collector *>(control.peer(node));
            const std::string *text = collector->contexts().find(event.slot);
            calls = text ? std::to_string(text->size()) : "none";
        });
        Rig rig({}, with_tcp(), one.plan);
        rig.send({talk.client(0, "a"), talk.client(1, "b"), talk.client(2, "c")});
        rig.finish();
        EXPECT_EQ(calls, keeps_state ? "82" : "none");
        EXPECT_EQ(collector->contexts().size(), 0U);
    }
}

TEST_F(Subscriptions, ApplicationProtocolsAreCleanWordsAndBelongToOneFlow) {
    add(on_sending, [&](const Event &event, Control &control) {
        if (event.flow->serial == 1)
            control.set_app_proto("HTTP/2 \"\n" + std::string(40, 'x'));
        calls += fmt::format("[{}]", control.app_proto());
    });
    Options options = with_tcp();
    options.flows.capacity = 1;
    Rig({}, options, plan).send({datagram(1), datagram(2)});
    EXPECT_EQ(calls, "[http_2___" + std::string(23, 'x') + "][]");
}

// Every call of `Control`, at random, on every kind of event. The sanitizers are the main check.
TEST_F(Subscriptions, AnyHandlerIsSafeAndEveryFlowEndsOnce) {
    std::mt19937 random(7);
    EventSet all;
    for (size_t kind = 0; kind < event_kind_count; ++kind)
        all |= static_cast<EventKind>(kind);
    Subscription wild = calling(all, [&](const Event &event, Control &control) {
        const auto direction = static_cast<Direction>(random() % 2);
        const Data text = "edit";
        switch (random() % 64) {
        case 0:
            return control.block_flow();
        case 1:
            return control.reset_flow();
        case 2:
            return control.ignore_flow();
        case 3:
            return control.ignore_side(direction);
        case 4:
            return control.drop_packet();
        case 5:
        case 6:
            return control.unsubscribe(1 + random() % 6);
        case 7:
        case 8:
        case 9:
            return control.subscribe(1 + random() % 6);
        case 10:
        case 11:
            return control.set_timer(random() % (5 * millisecond));
        case 12:
            return control.cancel_timer();
        case 18:
            return control.end_flow();
        case 13:
            return control.report(Anomaly::match_limit);
        case 14:
            return control.send_segment({direction, tcp_flag::ack, 0, frames::view(text)});
        case 15:
            return (void)control.edit(static_cast<Anchor>(random() % 4), random() % 8,
                                      frames::view(text));
        case 16:
        case 17:
            return control.set_stream_options(
                direction, {random() % 4 != 0, Overlap::last, random() % 40, random() % 40});
        default:
            calls = control.peek(direction, random() % 30).bytes.text();
            control.raise(event);
        }
    });
    wild.history = 8;
    wild.sends = wild.is_filter = wild.acts = true;
    for (int i = 0; i < 3; ++i)
        plan.add(add(wild), wild);
    Options options = with_tcp();
    options.flows.capacity = 8;
    Rig rig(EventKind::end, options, plan);
    for (uint16_t port = 1; port <= 2000; ++port) {
        const Talk next{port};
        rig.send(next.handshake());
        for (int i = 0; i < 8; ++i)
            rig.send(next.segment(static_cast<Direction>(random() % 2), tcp_flag::ack,
                                  random() % 24, random() % 24, "abcdef"));
    }
    EXPECT_EQ(rig.finish().size(), rig.engine->counters().flows);
    EXPECT_EQ(rig.engine->counters().history_memory + rig.engine->counters().held_memory, 0U);
    EXPECT_EQ(rig.engine->next_timer(), never);
}

} // namespace
} // namespace weir::rig
