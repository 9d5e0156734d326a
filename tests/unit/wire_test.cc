// Editing packets, sending them, and resetting connections.
#include <random>

#include "plan_support.hh"

namespace weir::rig {
namespace {

using namespace frames;

Data checked(Hosts hosts, uint8_t next, const Data &segment) {
    return ethernet(ip(hosts, next, with_checksum(hosts, next, segment)));
}

/// The frame after one edit, or nothing if that was refused.
std::optional<Data> edited(const std::vector<Data> &frames, Anchor anchor, size_t offset,
                           const Data &bytes, EventSet when = on_sending) {
    OneScope one;
    bool done = false;
    one.add(when, [&](const Event &, Control &control) {
        done = control.edit(anchor, offset, view(bytes));
    });
    Rig rig({}, with_tcp(), one.plan);
    Outcome outcome;
    for (const Data &frame : frames)
        outcome = rig.send(frame);
    EXPECT_EQ(outcome.edited, done);
    EXPECT_EQ(rig.engine->edited().size(), done);
    return done ? std::optional<Data>(rig.engine->edited()[0].bytes.text()) : std::nullopt;
}

TEST(Edit, GivesTheFrameThatWouldHaveBeenBuiltThatWay) {
    for (const auto &[before, after, at] :
         {std::tuple{hosts4, Hosts{"198.51.100.77", hosts4.to}, 12},
          {hosts6, Hosts{"fd00::abcd", hosts6.to}, 8}}) {
        const uint8_t echo = before.is_v6() ? protocol::icmp6 : protocol::icmp;
        for (const auto &[next, body] : {std::pair{protocol::tcp, tcp("hello")},
                                         {protocol::udp, udp("hello")},
                                         {echo, icmp(8, 0, "hello")}})
            EXPECT_EQ(edited({checked(before, next, body)}, Anchor::ip, at, address(after.from)),
                      checked(after, next, body));
    }
    EXPECT_EQ(edited({checked(hosts4, protocol::tcp, tcp("hello"))}, Anchor::transport, 0, u16(7)),
              checked(hosts4, protocol::tcp, tcp("hello", 7)));
}

TEST(Edit, AnyBytesOfAPayloadKeepTheChecksumTrue) {
    std::mt19937 random(5);
    const auto noise = [&](size_t size) {
        Data data(size, 0);
        std::generate(data.begin(), data.end(), [&] { return random() % 3 * 0xff / 2; });
        return data;
    };
    for (int round = 0; round < 300; ++round) {
        const Data payload = noise(1 + random() % 9);
        const size_t at = random() % payload.size();
        const Data bytes = noise(1 + random() % (payload.size() - at));
        ASSERT_EQ(
            edited({checked(hosts6, protocol::tcp, tcp(payload))}, Anchor::payload, at, bytes),
            checked(hosts6, protocol::tcp, tcp(patched(payload, at, bytes))));
    }
}

TEST(Edit, UdpWithoutAChecksumStaysWithoutAndOneOfZeroIsSentAsOnes) {
    EXPECT_EQ(edited({datagram(1)}, Anchor::payload, 0, "y"),
              ethernet(ip(hosts4, protocol::udp, udp("y", 1))));
    const Data before = checked(hosts4, protocol::udp, udp(u16(0)));
    const Data cancelling = before.substr(40, 2);
    EXPECT_EQ(edited({before}, Anchor::payload, 0, cancelling),
              patched(before, 40, u16(0xffff) + cancelling));
}

TEST(Edit, IsRefusedWhereItCouldNotBeRight) {
    const Data whole = ethernet(hello());
    EXPECT_TRUE(edited({whole}, Anchor::payload, 4, "x"));
    EXPECT_FALSE(edited({whole + "padding"}, Anchor::payload, 4, "xy"));
    EXPECT_FALSE(edited({whole}, Anchor::link, SIZE_MAX, "xy"));
    EXPECT_FALSE(edited({whole}, Anchor::payload, 0, "x", EventKind::data));
    EXPECT_FALSE(edited({over_gre(hex("0000 0800") + hello())}, Anchor::payload, 0, "x"));
    EXPECT_FALSE(
        edited({ethernet(ip(hosts4, protocol::sctp, Data(16, 1)))}, Anchor::transport, 0, "x"));
    const Data body = udp("12345678");
    EXPECT_FALSE(edited({ethernet(fragment(hosts4, protocol::udp, 1, 0, true, body.substr(0, 8))),
                         ethernet(fragment(hosts4, protocol::udp, 1, 8, false, body.substr(8)))},
                        Anchor::payload, 0, "x"));
}

TEST(Edit, TheReceiversStreamGetsTheNewBytes) {
    OneScope one;
    one.add(on_sending,
            [](const Event &, Control &control) { control.edit(Anchor::payload, 0, view("J")); });
    one.add(EventKind::rexmit,
            [](const Event &, Control &control) { control.edit(Anchor::payload, 1, view("!")); });
    Rig rig(EventKind::data, with_tcp(), one.plan);
    rig.send({talk.client(0, "hello"), talk.client(4, "o?")});
    EXPECT_EQ(rig.take(), (Lines{"1 > data 0 Jello", "1 > data 5 !"}));
}

struct Sending : testing::Test, OneScope {
    void on(EventSet events, Handler handler) {
        Subscription subscription = calling(events, std::move(handler));
        subscription.sends = true;
        add(subscription);
    }
    void reset_on(EventSet events) {
        on(events, [](const Event &, Control &control) { control.reset_flow(); });
    }
    /// What the last call sent: direction, flags, numbers and payload. Checksums must be right.
    static Lines sent(const Rig &rig) {
        DecodeOptions options;
        options.verify_checksums = true;
        Bench bench(options);
        Lines lines;
        for (const auto &[frame, outcome] : rig.engine->sent()) {
            const std::string ends = bench.feed(Data(frame.bytes.text()));
            EXPECT_EQ(ends == hello4 || ends == hello6, outcome.direction == to_server) << ends;
            EXPECT_EQ(bench.packet.anomaly, Anomaly::none);
            const TcpHeader header{bench.packet.transport};
            lines.push_back(fmt::format("{} {:02x} {} {} {}", "><"[outcome.direction],
                                        header.flags(), header.seq().value(), header.ack().value(),
                                        bench.payload()));
        }
        return lines;
    }
};

TEST_F(Sending, AResetUnderDataUsesTheNumberBeforeTheDroppedSegment) {
    reset_on(EventKind::data);
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    EXPECT_TRUE(rig.send(talk.client(0, "hello")).drop);
    EXPECT_EQ(sent(rig), (Lines{"> 14 1001 5001 ", "< 14 5001 1006 "}));
}

TEST_F(Sending, LaterPacketsAreAnsweredAtTheirOwnNumberButResetsAreNot) {
    reset_on(EventKind::data);
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.client(0, "hello"));
    rig.send(talk.server(0, "hi", 3));
    EXPECT_EQ(sent(rig), Lines{"> 14 1004 5003 "});
    rig.send(talk.segment(to_client, tcp_flag::rst, 0, 0));
    EXPECT_EQ(sent(rig), Lines{});
}

TEST_F(Sending, ASynIsRefusedWithSwappedLinkAddresses) {
    reset_on(EventKind::start);
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.syn());
    EXPECT_EQ(sent(rig).back(), "< 14 0 1001 ");
    EXPECT_EQ(rig.engine->sent().back().frame.bytes.first(12).text(),
              hex("020000000001 020000000002"));
}

TEST_F(Sending, AResetFromATimerCountsAFinThatArrived) {
    on(EventKind::start, [](const Event &event, Control &control) {
        event.kind == EventKind::timer ? control.reset_flow() : control.set_timer(second);
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.handshake());
    rig.send({talk.client(0, "hello"), talk.fin(to_server, 5, 0)});
    rig.wait(second);
    EXPECT_EQ(sent(rig), (Lines{"> 14 1007 5001 ", "< 14 5001 1007 "}));
}

TEST_F(Sending, ATunnelledFlowIsOnlyBlocked) {
    reset_on(EventKind::start);
    Rig rig(EventKind::error, with_tcp(), plan);
    EXPECT_TRUE(rig.send(over_gre(hex("0000 0800") + hello())).drop);
    EXPECT_EQ(sent(rig), Lines{});
    EXPECT_EQ(rig.take(), Lines{"1 > error cannot_send"});
}

TEST_F(Sending, ASegmentIsPlacedByItsStreamOffsetAndKeepsTheTags) {
    on(EventKind::data, [](const Event &, Control &control) {
        control.send_segment({to_server, tcp_flag::ack, 2, view("llo")});
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(ethernet(0x8100, hex("0007 86dd") + hello(hosts6)));
    EXPECT_EQ(sent(rig), Lines{"> 10 1003 5001 llo"});
    EXPECT_EQ(rig.engine->sent()[0].frame.bytes.after(12).first(4).text(), hex("8100 0007"));
}

TEST_F(Sending, AFrameIsCopiedAndKnowsItsDirectionUpToTheLimit) {
    const Data reply =
        ethernet(ip(hosts4.reversed(), protocol::tcp, tcp(Data(60'000, 'x'), 80, 40000)));
    add(EventKind::start, [&](const Event &, Control &control) {
        for (int i = 0; i < 1200; ++i)
            control.send({view(Data(reply))});
    });
    Rig rig({}, with_tcp(), plan);
    rig.send(talk.syn());
    const Counters &counters = rig.engine->counters();
    EXPECT_EQ(rig.engine->sent().back().frame.bytes.text(), reply);
    EXPECT_EQ(rig.engine->sent().back().outcome.direction, to_client);
    EXPECT_LE(counters.sent * reply.size(), 64 * mebibyte);
    EXPECT_EQ(counters.sent + counters.of(Anomaly::cannot_send), 1200U);
}

} // namespace
} // namespace weir::rig
