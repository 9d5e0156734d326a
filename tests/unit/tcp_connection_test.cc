// States, and which segments start a new connection.
#include <functional>
#include <map>
#include <random>

#include "engine_rig.hh"

namespace weir::rig {
namespace {

constexpr EventSet data_and_end = EventSet(EventKind::data) | EventKind::end;
constexpr Talk again{40000, {3'000'000'000, 2'000'000'000}};

/// "CLIENT/SERVER" after each frame.
Lines states_after(const std::vector<Data> &segments) {
    Rig rig({});
    Lines states;
    for (const Data &segment : segments) {
        const Flow &flow = *rig.engine->find(rig.send(segment).flow);
        states.push_back(fmt::format("{}/{}", name_of(flow.tcp[to_server].state),
                                     name_of(flow.tcp[to_client].state)));
    }
    return states;
}

TEST(States, OpenAndClose) {
    const std::string open = "established/established";
    EXPECT_EQ(states_after(talk.hello_world()),
              (Lines{"syn_sent/syn_received", "established/syn_received", open, open, open, open,
                     "fin_wait_1/close_wait", "time_wait/last_ack", "time_wait/closed"}));
}

TEST(States, HalfClose) {
    EXPECT_EQ(states_after({talk.fin(to_server, 0, 0), talk.server(0, "more", 1)}),
              (Lines{"fin_wait_1/close_wait", "fin_wait_2/close_wait"}));
}

TEST(States, OnlyAPlausibleResetCloses) {
    const auto reset_at = [](int64_t offset) {
        return talk.segment(to_server, tcp_flag::rst, offset, 0);
    };
    EXPECT_EQ(states_after({talk.client(0, "a"), reset_at(900'000'000), reset_at(1)}),
              (Lines{"established/established", "established/established", "closed/closed"}));
}

TEST(States, ARefusedSynMayBeTriedAgain) {
    const Data refusal = talk.segment(to_client, tcp_flag::rst | tcp_flag::ack, -5001, 0);
    EXPECT_EQ(states_after({talk.syn(), refusal, talk.syn(), talk.syn_ack()}),
              (Lines{"syn_sent/syn_received", "closed/closed", "syn_sent/syn_received",
                     "established/syn_received"}));
}

TEST(Reuse, AfterACloseEvenWithTheSameNumbers) {
    for (const Talk &second_talk : {talk, again}) {
        Rig rig(EventKind::end);
        rig.send(talk.hello_world());
        rig.send(second_talk.hello_world());
        EXPECT_EQ(rig.finish(), (Lines{"1 end tcp_reuse 5+4", "2 end shutdown 5+4"}));
    }
}

TEST(Reuse, AfterAMissedCloseTheSynCountsInTheNewFlow) {
    Rig rig(data_and_end);
    rig.send(talk.handshake());
    rig.send({talk.client(0, "old"), again.syn("ne"), again.syn_ack(2), again.client(2, "w")});
    EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 old", "1 end tcp_reuse 3+1", "2 > data 0 ne",
                                   "2 > data 2 w", "2 end shutdown 2+1"}));
}

TEST(Reuse, WithNeitherCloseNorHandshakeLosesNoByte) {
    Rig rig(data_and_end);
    rig.send(talk.handshake());
    rig.send({again.client(0, "ab"), again.client(2, "cd")});
    EXPECT_EQ(rig.finish(), (Lines{"1 end tcp_reuse 2+1", "2 > data 0 ab", "2 > data 2 cd",
                                   "2 end shutdown 2+0"}));
}

TEST(Reuse, AnInjectedSegmentDoesNotSplitALiveConnection) {
    for (const Data &injected : {again.syn(), again.syn_ack(), again.client(0, "junk")}) {
        Rig rig(EventSet(EventKind::data) | EventKind::error);
        rig.send(talk.handshake());
        rig.send({talk.client(0, "ab"), injected, talk.server(0, "", 2), talk.client(2, "cd")});
        Lines lines = rig.finish();
        ASSERT_EQ(lines.size(), 3U);
        EXPECT_EQ(lines[1].substr(4), "error out_of_window");
        EXPECT_EQ(lines[2], "1 > data 2 cd");
    }
}

TEST(Reuse, AStraySynLosesNoByte) {
    const Data stray = Talk{40000, {9000, 0}}.syn();
    const Data reset = talk.segment(to_server, tcp_flag::rst, 500, 0);
    using Frames = std::vector<Data>;
    for (const Frames &middle :
         {Frames{stray, talk.client(0, "ab")}, Frames{talk.client(0, "ab"), reset, stray}}) {
        Rig rig(EventKind::data);
        rig.send({talk.syn(), talk.syn_ack()});
        rig.send(middle);
        rig.send(talk.client(2, "cd"));
        EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 ab", "1 > data 2 cd"}));
    }
}

TEST(Reuse, NumbersCloseToTheOldOnesInventNoGap) {
    const Talk next{40000, {800'000, 804'000}};
    using Frames = std::vector<Data>;
    for (const Frames &opening : {Frames{next.client(0, "")},
                                  Frames{next.syn(), talk.fin(to_client, 6, 6), next.syn_ack()}}) {
        Rig rig(EventKind::data);
        rig.send(talk.hello_world());
        rig.take();
        rig.send(opening);
        rig.send({next.client(0, "ask"), next.server(0, "say", 3)});
        EXPECT_EQ(rig.finish(), (Lines{"2 > data 0 ask", "2 < data 0 say"}));
        EXPECT_EQ(rig.engine->counters().gap_bytes, 0U);
    }
}

TEST(Reuse, ARefusedSynAfterAResetIsAFlowOfItsOwn) {
    Rig rig(EventKind::end);
    rig.send(talk.handshake());
    rig.send({talk.client(0, "ab"), talk.segment(to_server, tcp_flag::rst, 2, 0), again.syn(),
              again.segment(to_client, tcp_flag::rst | tcp_flag::ack, 0, 0)});
    EXPECT_EQ(rig.finish(), (Lines{"1 end tcp_reuse 4+1", "2 end shutdown 1+1"}));
}

TEST(Handshake, AnyOrderOfTheFirstPacketsIsOneFlowWithItsBytes) {
    std::vector<Data> opening{talk.syn(), talk.syn_ack(), talk.client(0, ""),
                              talk.client(0, "hello")};
    std::sort(opening.begin(), opening.end());
    do {
        Rig rig(data_and_end);
        rig.send(opening);
        rig.send(talk.server(0, "world", 5));
        EXPECT_EQ(rig.finish(),
                  (Lines{"1 > data 0 hello", "1 < data 0 world", "1 end shutdown 3+2"}));
    } while (std::next_permutation(opening.begin(), opening.end()));
}

TEST(Handshake, ASynThatComesAfterTheCloseStillPlacesTheStream) {
    Rig rig(data_and_end);
    rig.send({talk.fin(to_client, 4, 0), talk.syn_ack(), talk.server(2, "cd"),
              talk.fin(to_server, 0, 5), talk.server(0, "ab"), talk.syn()});
    EXPECT_EQ(rig.finish(), (Lines{"1 < data 0 ab", "1 < data 2 cd", "1 end shutdown 2+4"}));
}

/// Any flags and numbers near two connections' own, under tight limits.
std::vector<Data> noise(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Data> segments;
    for (int count = 0; count < 150; ++count) {
        Talk speaker = random() % 8 ? talk : again;
        speaker.port += random() % 3;
        const uint8_t flags = random() % 5 ? tcp_flag::ack : random() % 32;
        const int64_t reach = count / 2 + 4;
        segments.push_back(speaker.segment(static_cast<Direction>(random() % 2), flags,
                                           random() % reach - 2, random() % reach,
                                           Data(random() % 6, 'a' + count % 26)));
    }
    return segments;
}

Options tight_options(unsigned seed) {
    TcpOptions tcp;
    tcp.hold = 20;
    tcp.holes = 3;
    tcp.memory = 8000;
    tcp.reorder_wait = 5 * millisecond;
    Options options = with_tcp(tcp);
    options.flows.capacity = 2 + seed % 3;
    options.flows.forwarding = seed % 5 == 0;
    return options;
}

/// Calls back when a flow's streams begin again.
class RestartWatcher final : public Subscriber {
  public:
    explicit RestartWatcher(std::function<void(uint32_t)> on_restart)
        : _on_restart(std::move(on_restart)) {}

    void handle(const Event &, Control &) override {}
    void restart(uint32_t slot) override { _on_restart(slot); }

  private:
    std::function<void(uint32_t)> _on_restart;
};

TEST(Noise, StreamsStayConsecutiveAndEveryFlowEndsOnce) {
    for (unsigned seed = 0; seed < 400; ++seed) {
        SCOPED_TRACE(seed);
        std::map<uint32_t, std::array<uint64_t, 2>> next;
        Plan plan;
        plan.on(EventKind::start, [&](const Event &event, Control &) {
            EXPECT_TRUE(next.emplace(event.slot, std::array<uint64_t, 2>{}).second);
        });
        plan.on(EventKind::end,
                [&](const Event &event, Control &) { EXPECT_EQ(next.erase(event.slot), 1U); });
        plan.on(EventKind::data, [&](const Event &event, Control &control) {
            uint64_t &expected = next.at(event.slot)[event.direction];
            EXPECT_EQ(event.chunk.offset - event.chunk.gap, expected);
            EXPECT_LT(event.chunk.offset, 1000U);
            expected = event.chunk.offset + event.chunk.bytes.size;
            if (expected % 37 == 0)
                seed % 2 ? control.ignore_flow() : control.block_flow();
        });
        Subscription watcher;
        watcher.events = EventKind::data;
        watcher.inspects = seed % 3 == 0;
        watcher.make = [&](const Options &) {
            return std::make_unique<RestartWatcher>([&](uint32_t slot) { next.at(slot) = {}; });
        };
        plan.add(plan.add(Scope{}), watcher);
        Rig rig({}, tight_options(seed), plan);
        rig.send(noise(seed));
        rig.finish();
        ASSERT_TRUE(next.empty());
        ASSERT_EQ(rig.engine->counters().held_memory, 0U);
    }
}

// A subscriber to `packet` turns the predicted path off.
TEST(Noise, ThePredictedPathChangesNothing) {
    const EventSet events =
        data_and_end | EventKind::state | EventKind::rexmit | EventKind::error | EventKind::close;
    Plan slow_plan;
    slow_plan.on(EventKind::packet, [](const Event &, Control &) {});
    for (unsigned seed = 0; seed < 200; ++seed) {
        Rig fast(events, tight_options(seed));
        Rig slow(events, tight_options(seed), slow_plan);
        fast.send(noise(seed));
        slow.send(noise(seed));
        ASSERT_EQ(fast.finish(), slow.finish()) << "seed " << seed;
    }
}

} // namespace
} // namespace weir::rig
