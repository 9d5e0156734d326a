// Streams: their start, holes, limits and end.
#include <random>

#include "engine_rig.hh"

namespace weir::rig {
namespace {

constexpr EventSet stream_events = EventSet(EventKind::data) | EventKind::error | EventKind::close;

// The example in docs/events.md.
TEST(Stream, TheDocumentedCallback) {
    std::string printed;
    Plan plan;
    plan.on(EventKind::data, [&](const Event &event, Control &) {
        printed += fmt::format("{} {} {}\n", name_of(event.direction), event.chunk.offset,
                               event.chunk.bytes.text());
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.hello_world());
    rig.finish();
    EXPECT_EQ(printed, "to_server 0 hello\nto_client 0 world!\n");
}

TEST(Stream, InOrderBytesPointIntoTheFrame) {
    const Data frame = talk.client(0, "hello");
    const uint8_t *seen = nullptr;
    Plan plan;
    plan.on(EventKind::data, [&](const Event &event, Control &) { seen = event.chunk.bytes.data; });
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send(talk.client(10, "held"));
    rig.send(frame);
    EXPECT_EQ(seen, frames::view(frame).end() - 5);
}

TEST(Stream, CountsPastFourGibibytes) {
    constexpr uint64_t total = (uint64_t{1} << 32) + 10;
    uint64_t next = 0;
    Plan plan;
    plan.on(EventKind::data, [&](const Event &event, Control &) {
        EXPECT_EQ(event.chunk.offset, next);
        next += event.chunk.bytes.size;
    });
    Rig rig(EventKind::error, with_tcp(), plan);
    const Talk wrapping{40000, {UINT32_MAX - 4, 5000}};
    rig.send(wrapping.handshake());
    constexpr size_t size = 60'000;
    constexpr size_t headers = 54;
    Data frame = wrapping.client(0, Data(size, 'x'));
    uint64_t offset = 0;
    for (; offset + size <= total; offset += size) {
        frame.replace(headers - 16, 4, frames::u32(wrapping.isn[to_server] + 1 + offset));
        rig.send(frame);
    }
    rig.send(wrapping.client(offset, Data(total - offset, 'x')));
    EXPECT_EQ(rig.finish(), Lines{});
    EXPECT_EQ(next, total);
    EXPECT_EQ(rig.engine->counters().stream_bytes, total);
}

TEST(Holes, AnUnacknowledgedHoleWaitsForItsRetransmission) {
    Rig rig(stream_events);
    rig.send(talk.handshake());
    rig.send({talk.client(2, "cd"), talk.server(0, "", 0)});
    rig.wait(600 * second);
    rig.send(talk.client(0, "ab"));
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 ab", "1 > data 2 cd"}));
}

TEST(Holes, AcknowledgedHolesAreGivenUpTogetherAfterTheWait) {
    Rig rig(stream_events);
    rig.send(talk.handshake());
    rig.send(
        {talk.client(2, "c"), talk.client(4, "e"), talk.client(9, "j"), talk.server(0, "", 5)});
    rig.wait(second - 1);
    EXPECT_EQ(rig.take(), Lines{});
    rig.wait(1);
    EXPECT_EQ(rig.take(),
              (Lines{"1 > error gap 0+2", "1 > data 2 c", "1 > error gap 3+1", "1 > data 4 e"}));
}

TEST(Holes, OneSidedTrafficGoesOnAfterItsWait) {
    Rig rig(stream_events);
    rig.send({talk.client(0, "a"), talk.client(2, "c")});
    rig.wait(119 * second);
    EXPECT_EQ(rig.take(), Lines{"1 > data 0 a"});
    rig.wait(second);
    EXPECT_EQ(rig.take(), (Lines{"1 > error gap 1+1", "1 > data 2 c"}));
}

TEST(Holes, AForgedAckSkipsNothing) {
    Rig rig(EventKind::data);
    rig.send(talk.handshake());
    rig.send(talk.server(0, "", 100'000));
    rig.wait(10 * second);
    rig.send(talk.client(0, "real"));
    EXPECT_EQ(rig.take(), Lines{"1 > data 0 real"});
}

TEST(Holes, LostLastBytesAreReportedBeforeTheClose) {
    for (const Data &evidence : {talk.fin(to_server, 10, 0), talk.server(0, "", 10)}) {
        Rig rig(stream_events);
        rig.send(talk.handshake());
        rig.send({talk.client(0, "ab"), evidence});
        EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 ab", "1 > error gap 2+8", "1 > close 10"}));
    }
}

TEST(Holes, ACutSegmentGivesWhatWasCapturedAndAGap) {
    Rig rig(stream_events);
    rig.send(talk.client(0, "abcdef"), 56);
    rig.send(talk.client(6, "gh"));
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 ab", "1 > error gap 2+4", "1 > data 6 gh"}));
}

TEST(Holes, InlineDropsAtTheLimitAndSkipsNothing) {
    TcpOptions tcp;
    tcp.hold = 3;
    Options options = with_tcp(tcp);
    options.flows.forwarding = true;
    Rig rig(stream_events, options);
    rig.send(talk.handshake());
    EXPECT_FALSE(rig.send(talk.client(2, "cd")).drop);
    EXPECT_TRUE(rig.send(talk.client(4, "ef")).drop);
    rig.send({talk.client(0, "ab"), talk.client(4, "ef")});
    EXPECT_EQ(rig.take(),
              (Lines{"1 > error hold_limit", "1 > data 0 ab", "1 > data 2 cd", "1 > data 4 ef"}));
}

TEST(Inline, DropsWhatTheStreamWouldNotTake) {
    Options options = with_tcp();
    options.flows.forwarding = true;
    Rig rig(EventKind::data, options);
    rig.send(talk.handshake());
    rig.send(talk.client(2, "cd"));
    EXPECT_TRUE(rig.send(talk.client(1, "bXde")).drop);
    EXPECT_TRUE(rig.send(talk.client(2'000'000'000, "far")).drop);
    EXPECT_FALSE(rig.send(talk.client(0, "abcd")).drop);
    EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 ab", "1 > data 2 cd"}));
}

TEST(Midstream, TheClientsAckStandsInForAMissedSynAck) {
    Rig rig(stream_events);
    rig.send({talk.syn(), talk.client(0, ""), talk.server(4, "ef"), talk.server(2, "cd")});
    EXPECT_EQ(rig.finish(), (Lines{"1 < error gap 0+2", "1 < data 2 cdef", "1 < close 6"}));
}

TEST(Close, AFalseResetShortensNoTimeout) {
    Rig rig(EventKind::data);
    rig.send(talk.handshake());
    rig.send({talk.segment(to_server, tcp_flag::rst, 500, 0), talk.client(0, "ab")});
    rig.wait(1000 * second);
    rig.send(talk.client(2, "cd"));
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 ab", "1 > data 2 cd"}));
}

TEST(Depth, EndsTheBytesButNotTheTracking) {
    TcpOptions tcp;
    tcp.depth = 5;
    Rig rig(stream_events, with_tcp(tcp));
    rig.send(talk.handshake());
    rig.send({talk.client(3, "defg"), talk.client(0, "abc"), talk.client(7, "h"),
              talk.fin(to_server, 8, 0)});
    EXPECT_EQ(rig.finish(),
              (Lines{"1 > data 0 abc", "1 > data 3 de", "1 > error depth_reached", "1 > close 8"}));
}

TEST(Midstream, AKeepAliveDoesNotShiftTheStream) {
    Rig rig(stream_events);
    rig.send({talk.client(99, ""), talk.client(100, "abc"), talk.client(102, "?"),
              talk.client(103, "d")});
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 abc", "1 > data 3 d"}));
}

TEST(Midstream, EvenOneEarlierByteIsReported) {
    Rig rig(stream_events);
    rig.send({talk.client(100, "b"), talk.client(99, "a")});
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 b", "1 > error data_before_start"}));
}

TEST(Midstream, DataResentBeforeTheFirstFinSeenIsKept) {
    Rig rig(stream_events);
    rig.send({talk.fin(to_server, 103, 0), talk.client(100, "abc")});
    EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 abc", "1 > close 3"}));
}

TEST(Close, AFalseFinDoesNotCloseTheStream) {
    Rig rig(stream_events);
    rig.send(talk.handshake());
    rig.send({talk.client(0, "ab"), talk.fin(to_server, 2, 0), talk.client(2, "c"),
              talk.client(3, "d")});
    EXPECT_EQ(rig.finish(),
              (Lines{"1 > data 0 ab", "1 > data 2 c", "1 > data 3 d", "1 > close 4"}));
}

TEST(Close, DataAfterAnAcknowledgedFinIsRefused) {
    Rig rig(stream_events);
    rig.send(talk.handshake());
    rig.send({talk.client(0, "ab"), talk.fin(to_server, 2, 0), talk.server(0, "", 3),
              talk.client(3, "junk")});
    EXPECT_EQ(rig.finish(), (Lines{"1 > data 0 ab", "1 > close 2", "1 > error data_after_fin"}));
}

/// Sends overlapping segments of random letters in random order, and compares with an array in
/// which each byte is written by the policy until everything before it has arrived.
void check_against_model(unsigned seed, Overlap policy) {
    std::mt19937 random(seed);
    const size_t size = 1 + random() % 6000;
    std::string model(size, '\0');
    std::string delivered(size, '\0');
    uint64_t next = 0;
    Plan plan;
    plan.on(EventKind::data, [&](const Event &event, Control &) {
        ASSERT_EQ(event.chunk.offset - event.chunk.gap, next);
        delivered.replace(event.chunk.offset, event.chunk.bytes.size, event.chunk.bytes.text());
        next = event.chunk.offset + event.chunk.bytes.size;
    });
    TcpOptions tcp;
    tcp.overlap = policy;
    Rig rig({}, with_tcp(tcp), plan);
    const Talk wrapping{40000, {UINT32_MAX - static_cast<uint32_t>(random() % size), 1}};
    rig.send(wrapping.handshake());

    for (int segments = random() % 60; segments > 0; --segments) {
        const size_t settled = std::min(model.find('\0'), size);
        const size_t offset = random() % 4 ? random() % size : std::min(settled, size - 1);
        const Data payload(1 + random() % std::min<size_t>(size - offset, 2500),
                           'a' + random() % 26);
        for (size_t at = std::max(offset, settled); at < offset + payload.size(); ++at)
            if (model[at] == '\0' || policy == Overlap::last)
                model[at] = payload[0];
        rig.send(wrapping.client(offset, payload));
    }
    rig.finish();
    EXPECT_EQ(delivered, model) << "seed " << seed;
    EXPECT_EQ(rig.engine->counters().held_memory, 0U);
}

TEST(Overlap, BothPoliciesAgreeWithAPlainModel) {
    for (unsigned seed = 0; seed < 300; ++seed)
        check_against_model(seed, seed % 2 ? Overlap::first : Overlap::last);
}

} // namespace
} // namespace weir::rig
