// The engine, on the segments of a few connections and with a subscriber that interferes.
// Instruments: lib/engine/tcp/*.cc lib/engine/core/*.cc lib/engine/flow/*.cc lib/engine/event/*.cc
#include <map>

#include "../unit/engine_rig.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace rig;
using namespace frames;

constexpr size_t settings_size = 9;

Options options_from(Tape &tape) {
    TcpOptions tcp;
    tcp.reassemble = tape.one_of({true, true, true, false});
    tcp.overlap = tape.one_of({Overlap::first, Overlap::last});
    tcp.depth = tape.one_of<uint64_t>({0, 0, 5, 3000});
    tcp.hold = tape.one_of<uint64_t>({tcp.hold, 1, 100, 5000});
    tcp.holes = tape.one_of<uint32_t>({tcp.holes, 1, 3});
    tcp.memory = tape.one_of<uint64_t>({mebibyte, 4096, 16384});
    Options options = with_tcp(tcp);
    options.flows.capacity = tape.one_of({4, 2, 1});
    options.flows.forwarding = tape.one_of({false, true});
    options.flows.active_timeout = tape.one_of<Time>({0, 100 * second});
    return options;
}

/// Every copy of a byte is the same, unless it is forged, so any stream can be checked.
char honest_byte(Seq at) {
    return static_cast<char>(at.value() * 0x9e37'79b1U >> 25);
}
constexpr char forged_byte = '\xff';

void expect_true_bytes(const TcpEnd &end, const Chunk &chunk) {
    Seq at = end.next + (chunk.offset - end.offset);
    for (const char byte : chunk.bytes.text()) {
        if (byte != forged_byte && byte != honest_byte(at))
            FAIL() << "a wrong byte in the chunk at " << chunk.offset;
        at = at + 1;
    }
}

/// The bits of a step's first byte. The lowest is the direction, and the next two the connection.
enum Trait : uint8_t { forged = 8, cut = 16, distant = 32, long_payload = 64 };

Data step(uint8_t traits, uint8_t flags, int offset, int acked, uint8_t size = 0) {
    return u8(traits) + u8(flags) + u16(offset) + u16(acked) + u8(size) + u8(0);
}

struct Traffic {
    explicit Traffic(Tape &tape) {
        for (Time now = epoch; !tape.empty();) {
            const uint8_t traits = tape.u8(), flags = tape.u8();
            const auto direction = static_cast<Direction>(traits & 1);
            const Talk talk{uint16_t(40000 + (traits >> 1 & 3)),
                            {UINT32_MAX - 100, INT32_MAX - 100}};
            const int64_t scale = traits & distant ? 65537 : 1;
            const int64_t offset = int16_t(tape.u16()) * scale, acked = int16_t(tape.u16()) * scale;
            Data payload(tape.u8() * (traits & long_payload ? 17 : 1), forged_byte);
            const Seq first = Seq(talk.isn[direction]) + (1 + offset + bool(flags & tcp_flag::syn));
            for (size_t at = 0; at < payload.size() && !(traits & forged); ++at)
                payload[at] = honest_byte(first + at);
            now += tape.one_of({millisecond, Time{0}, second, 121 * second, 8000 * second});

            const Data frame = talk.segment(direction, flags, offset, acked, payload);
            const size_t kept = frame.size() - (traits & cut ? (payload.size() + 1) / 2 : 0);
            const auto &bytes = storage.emplace_back(frame.data(), frame.data() + kept);
            frames.push_back({{bytes.data(), kept}, now, uint32_t(frame.size())});
        }
    }

    std::vector<std::vector<uint8_t>> storage; ///< of exact sizes, so that ASan sees any overrun
    std::vector<Frame> frames;
};

/// Checks the order of each flow's events, and its streams.
class Auditor {
  public:
    void see(const Event &event) {
        if (!event.flow)
            return;
        FlowAudit &flow = _flows[event.flow->serial];
        _by_slot[event.slot] = &flow;
        EXPECT_FALSE(flow.ended) << line_of(event);
        flow.starts += event.kind == EventKind::start;
        if (event.kind == EventKind::data || event.kind == EventKind::close)
            see_stream(event, flow.streams[event.direction]);
        if (event.kind == EventKind::end) {
            EXPECT_LE(flow.starts, 1);
            flow.ended = true;
            ++_ended;
            _packets += event.flow->packets[to_server] + event.flow->packets[to_client];
        }
    }
    /// A connection that was picked up may be delivered again from an earlier start.
    void restart(uint32_t slot) {
        for (StreamAudit &stream : _by_slot.at(slot)->streams) {
            stream.offset = 0;
            stream.has_restarted = true;
        }
    }
    void expect_settled(const Counters &counters) const {
        EXPECT_EQ(counters.flows, _ended);
        EXPECT_EQ(counters.packets, _packets + counters.orphans);
        EXPECT_EQ(counters.active + counters.held_memory + counters.history_memory, 0U);
    }

  private:
    struct StreamAudit {
        uint64_t offset = 0;
        bool closed = false;
        bool has_restarted = false; ///< since its last event
    };
    struct FlowAudit {
        std::array<StreamAudit, 2> streams;
        int starts = 0;
        bool ended = false;
    };

    static void see_stream(const Event &event, StreamAudit &stream) {
        const Chunk &chunk = event.chunk;
        EXPECT_FALSE(stream.closed) << line_of(event);
        stream.closed = event.kind == EventKind::close;
        const auto &[client, server] = event.flow->tcp;
        EXPECT_FALSE(std::exchange(stream.has_restarted, false) && client.saw_start &&
                     server.saw_start);
        EXPECT_GE(chunk.offset, stream.offset);
        if (stream.closed)
            return;
        EXPECT_FALSE(chunk.bytes.empty());
        EXPECT_EQ(chunk.gap, std::min<uint64_t>(chunk.offset - stream.offset, UINT32_MAX));
        stream.offset = chunk.offset + chunk.bytes.size;
        expect_true_bytes(event.flow->tcp[event.direction], chunk);
    }

    std::map<uint64_t, FlowAudit> _flows;
    std::map<uint32_t, FlowAudit *> _by_slot;
    uint64_t _ended = 0;
    uint64_t _packets = 0;
};

class Witness final : public Subscriber {
  public:
    explicit Witness(Auditor &auditor) : _auditor(auditor) {}

    void handle(const Event &event, Control &) override { _auditor.see(event); }
    void restart(uint32_t slot) override { _auditor.restart(slot); }

  private:
    Auditor &_auditor;
};

/// Stored bytes are as true as delivered ones.
void peek_at_all(const Event &event, Direction direction, const Control &control) {
    for (Chunk chunk = control.peek(direction, 0); !chunk.bytes.empty();
         chunk = control.peek(direction, chunk.offset + chunk.bytes.size))
        expect_true_bytes(event.flow->tcp[direction], chunk);
}

void interfere(uint8_t choice, const Event &event, Control &control) {
    const auto direction = static_cast<Direction>(choice >> 4 & 1);
    switch (choice & 15) {
    case 1:
        return control.drop_packet();
    case 2:
        return control.block_flow();
    case 3:
        return control.ignore_flow();
    case 4:
        return control.reset_flow();
    case 5:
        return control.ignore_side(direction);
    case 6:
        return control.set_timer(choice * millisecond);
    case 7:
        return control.set_stream_options(
            direction, {!(choice & 32), Overlap::last, choice & 64U, choice & 128U});
    case 8:
        return control.send_segment({direction, tcp_flag::ack, choice, view("sent")});
    case 9:
        control.edit(Anchor::payload, choice >> 4, view(Data(3, forged_byte)));
        return;
    case 10:
        return peek_at_all(event, direction, control);
    case 11:
        return control.unsubscribe(control.self());
    default:
        return;
    }
}

/// Returns the events and the verdicts. `script` says what the subscriber does at each event.
Lines replay(const Options &options, const Traffic &traffic, Tape script, size_t burst) {
    const EventSet all = every_event();
    Auditor auditor;
    Plan plan;
    Subscription witness;
    witness.events = all;
    witness.stateless = true;
    witness.make = [&](const Options &) { return std::make_unique<Witness>(auditor); };
    plan.add(plan.add(Scope{}), witness);
    Subscription meddler;
    meddler.events = all;
    meddler.sends = true;
    meddler.history = 3000;
    meddler.make = [&](const Options &) {
        return subscriber_of(
            [&](const Event &event, Control &control) { interfere(script.u8(), event, control); });
    };
    plan.add(plan.add(Scope{}), meddler);
    Rig rig(all, options, plan);

    // Inline, the last segment that fits by its bytes may not by its blocks.
    const uint64_t memory_cap =
        options.tcp.value_or(TcpOptions{}).memory + (options.flows.forwarding ? 5 * 2048 : 0);
    const size_t count = traffic.frames.size();
    std::vector<Outcome> outcomes(count);
    for (size_t at = 0; at < count; at += burst) {
        rig.engine->process(&traffic.frames[at], &outcomes[at], std::min(burst, count - at));
        EXPECT_LE(rig.engine->counters().held_memory, memory_cap);
    }
    Lines lines = rig.finish();
    auditor.expect_settled(rig.engine->counters());
    for (const Outcome &outcome : outcomes)
        lines.emplace_back(outcome.drop ? "drop" : "pass");
    return lines;
}

} // namespace

// NOLINTBEGIN(performance-inefficient-string-concatenation): they are made once
std::vector<std::string> seeds() {
    using namespace tcp_flag;
    const Data handshake = step(0, syn, -1, 0) + step(1, syn | ack, -1, 0) + step(0, ack, 0, 0);
    const Data exchange = step(0, ack, 0, 0, 200) + step(1, ack, 0, 200, 50);
    const Data holes = step(long_payload, ack, 400, 50, 200) + step(cut, ack, 300, 50, 20) +
                       step(forged, ack, 310, 50, 100) + step(1, ack, 50, 500) +
                       step(0, ack, 150, 50, 160);
    const Data close =
        step(0, fin | ack, 200, 50) + step(1, fin | ack, 50, 201) + step(0, ack, 201, 51);
    const Data others = step(2, ack, 9, 0, 9) + step(4, ack, 0, 0, 1) + step(3, rst, 0, 0);
    std::vector<std::string> inputs;
    for (const Data &steps : {handshake + exchange + close + step(0, syn, 5000, 0, 3),
                              handshake + exchange + holes + others, exchange + holes + close})
        for (const char setting : {0, 1, 2})
            inputs.push_back(
                Data(settings_size, setting).append(u8(32)).append(32, 0).append(steps));
    // The meddler unsubscribes, since its history would forbid a restart. The restart then leaves
    // all of the client's bytes behind a hole, until the flow ends.
    inputs.push_back(Data(settings_size, 1) + u8(1) + u8(11) + step(1, ack, 0, 200, 144) +
                     step(0, ack, 12900, 1, 200) + step(0, ack, 50, 0, 1));
    return inputs;
}
// NOLINTEND(performance-inefficient-string-concatenation)

/// The input is the settings, the subscriber's script behind its length, and the steps.
void run(std::string_view input) {
    Tape tape(input);
    const Options options = options_from(tape);
    const Tape script(tape.take(tape.u8()));
    const Traffic traffic(tape);
    EXPECT_EQ(replay(options, traffic, script, 1), replay(options, traffic, script, 32));
}

} // namespace weir::fuzz
