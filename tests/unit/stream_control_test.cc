// Peeking at a stream, and the settings of one stream.
#include <random>

#include "plan_support.hh"

namespace weir::rig {
namespace {

/// All that can be peeked at, with a dot for each byte that cannot.
std::string stored(const Control &control) {
    std::string text;
    for (Chunk piece; !(piece = control.peek(to_server, text.size())).bytes.empty();)
        text.append(piece.gap, '.').append(piece.bytes.text());
    return text;
}

struct Peek : testing::Test, OneScope {
    NodeId look(EventSet events, uint64_t history) {
        Subscription looking =
            calling(events, [this](const Event &, Control &control) { seen = stored(control); });
        looking.history = history;
        return add(looking);
    }

    std::string seen;
};

TEST_F(Peek, ShowsHistoryAndWhatWaitsBeyondHoles) {
    look(EventKind::rexmit, 100);
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send(
        {talk.client(0, "ab"), talk.client(4, "ef"), talk.client(9, "j"), talk.client(0, "a")});
    EXPECT_EQ(seen, "ab..ef...j");
}

TEST_F(Peek, HistoryIsTheLatestChunkAndWhatWasAskedForBeforeIt) {
    look(EventKind::data, 3);
    Rig rig({}, with_tcp(), plan);
    rig.send({talk.client(0, "abcde"), talk.client(5, "fg")});
    EXPECT_EQ(seen, "..cdefg");
}

TEST_F(Peek, WithoutHistoryOnlyWaitingBytesAreKept) {
    look(on_sending, 0);
    Rig rig({}, with_tcp(), plan);
    rig.send({talk.client(0, "ab"), talk.client(4, "ef"), talk.client(6, "")});
    EXPECT_EQ(seen, "....ef");
    EXPECT_EQ(rig.engine->counters().history_memory, 0U);
}

TEST_F(Peek, AgreesWithTheStreamInAnyOrderOfSegments) {
    look(on_sending, 1 << 20);
    std::mt19937 random(3);
    std::string stream(20'000, 0);
    std::generate(stream.begin(), stream.end(), [&] { return 'a' + random() % 26; });
    std::string known(stream.size(), '.');
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    for (int i = 0; i < 100; ++i) {
        const size_t at = random() % 3 == 0 ? 0 : random() % stream.size();
        const std::string piece = stream.substr(at, 1 + random() % 3000);
        rig.send(talk.client(at, piece));
        ASSERT_EQ(seen, known.substr(0, known.find_last_not_of('.') + 1));
        known.replace(at, piece.size(), piece);
    }
}

TEST_F(Peek, HistoryEndsWithItsSubscription) {
    const NodeId node = look(EventKind::data, 100);
    add(EventKind::rexmit, [&](const Event &, Control &control) { control.unsubscribe(node); });
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.client(0, "ab"));
    EXPECT_GT(rig.engine->counters().history_memory, 0U);
    rig.send(talk.client(0, "ab"));
    EXPECT_EQ(rig.engine->counters().history_memory, 0U);
}

TEST_F(Peek, ClosedStreamsGiveWayFirstAndThenTheQuietest) {
    look(EventKind::rexmit, 100);
    TcpOptions tcp;
    tcp.history_memory = 5000; // two streams
    Rig rig(EventKind::error, with_tcp(tcp), plan);
    const Talk quiet{1}, closed{2}, busy{3}, last{4};
    rig.send({quiet.client(0, "q"), closed.client(0, "c"), closed.fin(to_server, 1, 0),
              closed.server(0, "", 2), busy.client(0, "b"), quiet.client(0, "q")});
    EXPECT_EQ(seen, "q");
    EXPECT_EQ(rig.take(), Lines{});
    rig.send({last.client(0, "l"), quiet.client(0, "q")});
    EXPECT_EQ(seen, "");
    EXPECT_EQ(rig.take(), Lines{"4 > error history_limit"});
}

struct Tuning : testing::Test, OneScope {
    /// For the client's stream of the first flow.
    void tune(EventSet when, const std::function<void(StreamOptions &)> &change) {
        add(when, [change](const Event &event, Control &control) {
            StreamOptions options = control.stream_options(to_server);
            change(options);
            if (event.flow->serial == 1)
                control.set_stream_options(to_server, options);
        });
    }
    static constexpr EventSet bytes = EventSet(EventKind::data) | EventKind::error;
};

TEST_F(Tuning, OverlapPolicyIsOneFlowsOwn) {
    tune(EventKind::start, [](StreamOptions &options) { options.overlap = Overlap::last; });
    Rig rig(EventKind::data, with_tcp(), plan);
    for (const Talk &each : {Talk{1}, Talk{2}}) {
        rig.send(each.handshake());
        rig.send({each.client(1, "old"), each.client(1, "new"), each.client(0, "-")});
    }
    EXPECT_EQ(rig.take(),
              (Lines{"1 > data 0 -", "1 > data 1 new", "2 > data 0 -", "2 > data 1 old"}));
}

TEST_F(Tuning, ASmallerBufferGivesUpItsHoleSooner) {
    tune(EventKind::start, [](StreamOptions &options) { options.hold = 2; });
    Rig rig(bytes, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send(talk.client(1, "abc"));
    EXPECT_EQ(rig.take(), (Lines{"1 > error hold_limit", "1 > error gap 0+1", "1 > data 1 abc"}));
}

TEST_F(Tuning, DepthCanGrowUntilAByteHasPassedUnread) {
    tune(EventKind::data, [](StreamOptions &options) { options.depth = 4; });
    tune(EventKind::rexmit, [](StreamOptions &options) { options.depth = 0; });
    TcpOptions tcp;
    tcp.depth = 2;
    Rig rig(bytes, with_tcp(tcp), plan);
    rig.send(
        {talk.client(0, "ab"), talk.client(2, "cdef"), talk.client(0, "a"), talk.client(6, "g")});
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 ab", "1 > data 2 cd", "1 > error depth_reached"}));
}

TEST_F(Tuning, WaitingBytesThatWereNotKeptAreNeverDelivered) {
    tune(EventKind::start, [](StreamOptions &options) { options.reassemble = false; });
    tune(EventKind::rexmit, [](StreamOptions &options) { options.reassemble = true; });
    Rig rig(bytes, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send({talk.client(1, "bc"), talk.client(1, "b"), talk.client(0, "a"), talk.server(0, "x")});
    EXPECT_EQ(rig.take(), Lines{"1 < data 0 x"});
}

TEST_F(Tuning, AnIgnoredSideRaisesNothingButItsStateIsFollowed) {
    add(EventKind::start, [](const Event &, Control &control) { control.ignore_side(to_client); });
    Phase last{};
    add(EventKind::end, [&](const Event &event, Control &) { last = event.flow->phase; });
    Rig rig(bytes | EventKind::close | EventKind::end | on_sending, with_tcp(), plan);
    rig.send(talk.hello_world());
    EXPECT_EQ(rig.finish(),
              (Lines{"1 > packet", "1 > packet", "1 > packet", "1 > data 0 hello", "1 > packet",
                     "1 > close 5", "1 > packet", "1 end shutdown 5+4"}));
    EXPECT_EQ(last, Phase::closed);
    EXPECT_EQ(rig.engine->counters().stream_bytes, 5U);
}

} // namespace
} // namespace weir::rig
