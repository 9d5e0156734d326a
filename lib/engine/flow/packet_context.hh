// The engine's work on one flow, for a packet or because time has passed.
#pragma once

#include <optional>

#include "engine/flow/flow_record.hh"

namespace weir::engine {

struct PacketContext {
    FlowRecord &flow;
    Slot slot;
    Time time;
    Packet *packet = nullptr;
    Direction direction = to_server;
    bool drop = false; ///< the verdict on `packet`
    bool ending = false;
    /// For TCP, the sequence number that the receiver will still expect if this packet is dropped.
    std::optional<Seq> awaited = std::nullopt;
    /// The flow is `ending`, but some of its packets have yet to leave a function behind the chain.
    bool can_block = false;
};

inline void describe_flow(const PacketContext &context, Outcome &outcome) {
    const FlowRecord &flow = context.flow;
    outcome.flow = id_of(flow, context.slot);
    outcome.serial = static_cast<uint32_t>(flow.serial);
    outcome.direction = context.direction;
    outcome.paint = flow.paint;
    outcome.in_flow = true;
    outcome.painted = flow.painted;
    outcome.ignored = flow.ignored;
}

} // namespace weir::engine
