// The engine takes frames and calls subscribers back. It has no I/O, clock or shared state.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "weir/options.hh"
#include "weir/plan.hh"

namespace weir::engine {

/// Names a flow without pointing to it, so it is safe to keep after the flow has ended. From the
/// highest bit down, it holds the engine's number in its chain (8 bits), the slot (28 bits) and the
/// generation (28 bits).
enum class FlowId : uint64_t {};
constexpr uint32_t slot_of(FlowId id) {
    return static_cast<uint64_t>(id) >> 28 & (FlowOptions::max_capacity - 1);
}

/// The ID of the flow in `slot`, without the engine's number.
inline FlowId id_of(const Flow &flow, uint32_t slot) {
    return FlowId{uint64_t{slot} << 28 | (flow.serial & (FlowOptions::max_capacity - 1))};
}

/// What became of one frame.
struct Outcome {
    FlowId flow{};
    uint32_t serial = 0; ///< the low bits of `Flow::serial`
    Direction direction = to_server;
    uint8_t paint = 0;
    bool in_flow = false; ///< if not, only `drop` has a meaning
    bool first = false;   ///< it started its flow
    bool last = false;    ///< it closed its connection
    bool painted = false;
    bool ignored = false;
    bool drop = false;
    bool edited = false; ///< see `Engine::edited`
};

/// A frame that a subscriber made, and the flow that it was made for.
struct Sent {
    Frame frame;
    Outcome outcome;
};

/// What an earlier engine, perhaps in another process, has found out about a frame.
struct Classification {
    FlowId flow{};        ///< as that engine knows it
    uint64_t flow_id = 0; ///< of its records; 0 if the frame is in no flow
    std::string_view app_proto;
    Direction direction = to_server;
    std::string_view former_app_proto{};
};

/// A flow that takes no more packets.
struct Ending {
    FlowId flow;
    Time time;
    EndReason reason;
};

/// What a function behind the chain has found, in a packet that the engine is done with.
struct LateEvent {
    NodeId filter;       ///< whose event it is
    uint32_t branch = 0; ///< see `Control::raise_on`
    std::optional<FlowId> flow;
    Direction direction = to_server;
    Time time = 0;
    const Packet *packet = nullptr;
    const Signature *signature = nullptr;
    const Detail *detail = nullptr;
    bool dropped = false;  ///< the function has stopped the packet
    bool can_block = true; ///< false once nothing of the flow is left to stop
};

/// The subscribers of a new plan, which wait for `Engine::revise`.
struct Revision;

struct Counters {
    uint64_t packets = 0;   ///< frames: those of flows, plus `orphans`, plus `fragments`
    uint64_t orphans = 0;   ///< frames that hold no usable IP datagram
    uint64_t fragments = 0; ///< frames that were stored until their datagram was whole
    uint64_t dropped = 0;   ///< frames that a verdict dropped
    uint64_t flows = 0;
    uint64_t active = 0;
    uint64_t evicted = 0;
    uint64_t stream_bytes = 0;
    uint64_t gap_bytes = 0;
    uint64_t retransmissions = 0;
    uint64_t held_memory = 0;
    std::array<uint64_t, anomaly_count> anomalies{};
    uint64_t sent = 0; ///< frames that subscribers made
    uint64_t history_memory = 0;
    uint64_t forests = 0; ///< different sets of subscriptions
    uint64_t forest_memory = 0;
    uint64_t bytes = 0; ///< of frames on the wire; fragments count once their datagram is whole
    /// The datagrams of flows: for IPv4 and then IPv6, by the number of their protocol.
    std::array<std::array<uint64_t, 256>, 2> datagrams{};

    uint64_t of(Anomaly anomaly) const { return anomalies[static_cast<size_t>(anomaly)]; }
};

Counters &operator+=(Counters &total, const Counters &more);

/// One thread uses an engine, and never from inside one of its subscribers.
class Engine {
  public:
    /// Throws if an option is out of range, memory is refused or a subscriber cannot be made.
    Engine(const Options &options, const Plan &plan);
    /// The destructor raises no events, so call `finish` first.
    ~Engine();

    /// Takes frames in order. Results do not depend on how many come at once; speed does.
    void process(const Frame *frames, Outcome *outcomes, size_t count);
    /// Like `process`, for frames that an earlier engine has classified. Their flows are found
    /// without a search, and have that engine's IDs. Switch the timeouts off, and call `end`.
    void process(const Frame *frames, const Classification *known, Outcome *outcomes, size_t count);
    /// Ends a flow as the earlier engine has. `ending.flow` is that engine's ID.
    void end(const Ending &ending, std::string_view app_proto,
             std::string_view former_app_proto = {});
    /// Raises `error`, as blocked and outside any flow, for a frame that was dropped before or
    /// behind the engine. The frame may be empty, and changes no state.
    void report_dropped(const Frame &frame, Anomaly reason);
    /// Lets time pass with no packet. Unlike a packet's timestamp, `now` is believed at once.
    void advance(Time now);
    /// Asks subscribers to write out what they have buffered.
    void flush();
    /// Ends every flow, oldest first, and flushes. More frames may follow.
    void finish(EndReason reason = EndReason::shutdown);

    /// Whether `revise` can bring these options into force. They may differ from the present ones
    /// only in timeouts, and in how TCP treats holes and overlaps.
    bool can_revise(const Options &options) const;
    /// Makes a new plan's subscribers, and changes nothing. It leaves out those for which `kept` is
    /// true, unless they are providers. Another thread may be using the engine.
    std::shared_ptr<Revision> prepare(const Options &options, const Plan &plan,
                                      const std::vector<bool> &kept = {}) const;
    /// Changes to the new plan and options, and keeps every flow. There is one `Inheritance` for
    /// each new node. The revision is left with the subscribers that are no longer used.
    void revise(Revision &revision, const std::vector<Inheritance> &inheritance);
    /// Notes each blocked flow in `Options::lost_flows`, so that a new engine that replaces this one
    /// keeps blocking it.
    void hand_over();

    /// The time at which `advance` will next fire a timer, or `never` if none is set.
    Time next_timer() const;

    /// The new bytes of the frames that the last `process` marked as `edited`, in order.
    const std::vector<Frame> &edited() const;
    /// What subscribers sent during the last `process`, `advance` or `finish`. Late events and
    /// `release` add to it, until `clear_sent`.
    const std::vector<Sent> &sent() const;
    void clear_sent();

    /// Null once the flow has ended. Valid until the next call that is not const.
    const Flow *find(FlowId id) const;
    /// Late verdicts. They do nothing once the flow has ended.
    void block(FlowId id);
    void ignore(FlowId id);
    /// Sets `Flow::blocked_downstream`.
    void mark_blocked_downstream(FlowId id);
    /// Runs the subscribers of a filter's event. Returns whether their verdicts drop the packet.
    bool raise(const LateEvent &event);

    /// While ends are held, a flow that ends gives up its addresses and ports at once, but keeps its
    /// slot and gets no `end` event before `release`. So late events still find it. A full table
    /// releases the oldest by itself, and flows of a generated stack are never held.
    void hold_ends();
    /// The flows that have ended since the last call, while ends were held.
    std::vector<Ending> take_endings();
    void release(FlowId id);
    /// Releases every flow, and holds no more.
    void stop_holding_ends();

    /// As in `Control`, for a flow that `find` finds.
    uint64_t flow_id(FlowId id) const;
    std::string_view app_proto(FlowId id) const;
    std::string_view former_app_proto(FlowId id) const;

    const Counters &counters() const;
    /// The link types of the frames that were counted as `unknown_link`.
    const std::set<uint16_t> &unknown_links() const;

  private:
    class Core;
    std::unique_ptr<Core> _core;
};

} // namespace weir::engine
