// Drives an engine with made-up traffic, and writes down what it raises.
#pragma once

#include <fmt/format.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "decode_frames.hh"
#include "weir/engine.hh"

namespace weir::rig {

using frames::Data;
using Lines = std::vector<std::string>;

constexpr Time epoch = 1'700'000'000 * second;

inline Options with_tcp(const TcpOptions &tcp = {}) {
    Options options;
    options.flows.capacity = 1 << 12;
    options.tcp = tcp;
    return options;
}

inline Data datagram(uint16_t client_port, Direction direction = to_server) {
    const bool out = direction == to_server;
    return frames::ethernet(
        frames::ip(out ? frames::hosts4 : frames::hosts4.reversed(), protocol::udp,
                   frames::udp("x", out ? client_port : 53, out ? 53 : client_port)));
}

/// Makes the segments of one connection. Offsets count stream bytes, so a SYN is at -1.
struct Talk {
    uint16_t port = 40000;
    std::array<uint32_t, 2> isn{1000, 5000};
    uint16_t server_port = 80;

    Data segment(Direction direction, uint8_t flags, int64_t offset, int64_t acked,
                 const Data &payload = {}) const {
        using namespace frames;
        const bool out = direction == to_server;
        const Data numbers =
            u32(isn[direction] + 1 + offset) + u32(isn[opposite(direction)] + 1 + acked);
        const Data header =
            patched(tcp(payload, out ? port : server_port, out ? server_port : port), 4, numbers);
        return ethernet(
            ip(out ? hosts4 : hosts4.reversed(), protocol::tcp, patched(header, 13, u8(flags))));
    }
    Data syn(const Data &payload = {}) const {
        return segment(to_server, tcp_flag::syn, -1, 0, payload);
    }
    Data syn_ack(int64_t acked = 0) const {
        return segment(to_client, tcp_flag::syn | tcp_flag::ack, -1, acked);
    }
    Data client(int64_t offset, const Data &payload, int64_t acked = 0) const {
        return segment(to_server, tcp_flag::ack, offset, acked, payload);
    }
    Data server(int64_t offset, const Data &payload, int64_t acked = 0) const {
        return segment(to_client, tcp_flag::ack, offset, acked, payload);
    }
    Data fin(Direction direction, int64_t offset, int64_t acked) const {
        return segment(direction, tcp_flag::fin | tcp_flag::ack, offset, acked);
    }
    std::vector<Data> handshake() const { return {syn(), syn_ack(), client(0, "")}; }
    std::vector<Data> hello_world() const {
        return {syn(),
                syn_ack(),
                client(0, ""),
                client(0, "hello"),
                server(0, "", 5),
                server(0, "world!", 5),
                fin(to_server, 5, 6),
                fin(to_client, 6, 6),
                client(6, "", 7)};
    }
};

/// The connection of a test that needs only one.
inline constexpr Talk talk;

/// One line for an event, such as "1 > data 0 hello": the flow, the direction, the kind, its details.
inline std::string line_of(const Event &event) {
    const uint64_t serial = event.flow ? event.flow->serial : 0;
    const char arrow = event.direction == to_server ? '>' : '<';
    std::string head = fmt::format("{} {} {}", serial, arrow, name_of(event.kind));
    const Chunk &chunk = event.chunk;
    switch (event.kind) {
    case EventKind::data:
    case EventKind::rexmit:
        return fmt::format("{} {} {}", head, chunk.offset, chunk.bytes.text());
    case EventKind::close:
        return fmt::format("{} {}", head, chunk.offset);
    case EventKind::error:
        if (event.anomaly == Anomaly::gap)
            return fmt::format("{} gap {}+{}", head, chunk.offset - chunk.gap, chunk.gap);
        return fmt::format("{} {}", head, name_of(event.anomaly));
    case EventKind::end:
        return fmt::format("{} end {} {}+{}", serial, name_of(event.reason),
                           event.flow->packets[to_server], event.flow->packets[to_client]);
    default:
        return head;
    }
}

class Rig {
  public:
    /// Writes down `events`; `plan` may bring other subscribers.
    explicit Rig(EventSet events, const Options &options = with_tcp(), Plan plan = {}) {
        plan.on(events,
                [this](const Event &event, Control &) { _lines.push_back(line_of(event)); });
        engine = std::make_unique<Engine>(options, plan);
    }

    /// Sends a frame 1 ms after the last.
    Outcome send(const Data &frame, size_t snap = SIZE_MAX) {
        now += millisecond;
        const Frame framed{frames::view(frame).first(snap), now,
                           static_cast<uint32_t>(frame.size())};
        Outcome outcome;
        engine->process(&framed, &outcome, 1);
        return outcome;
    }
    void send(const std::vector<Data> &several) {
        for (const Data &frame : several)
            send(frame);
    }
    void wait(Time span) { engine->advance(now += span); }

    /// The lines since the last call.
    Lines take() { return std::exchange(_lines, {}); }
    Lines finish() {
        engine->finish();
        return take();
    }

    std::unique_ptr<Engine> engine;
    Time now = epoch;

  private:
    Lines _lines;
};

} // namespace weir::rig
