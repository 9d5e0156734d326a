// What a subscriber may ask of the engine.
#pragma once

#include <cstdint>
#include <string_view>

#include "weir/arena.hh"
#include "weir/event.hh"
#include "weir/options.hh"

namespace weir::engine {

class Subscriber;

/// A scope or a subscription, as `Plan::add` numbers them.
using NodeId = uint32_t;

/// How one TCP stream is buffered. It starts with its chain's `TcpOptions`.
struct StreamOptions {
    bool reassemble = true;
    Overlap overlap = Overlap::first;
    uint64_t depth = 0; ///< bytes delivered; 0 is all
    uint64_t hold = 0;  ///< bytes waiting behind holes
};

/// A TCP segment to send. The engine supplies addresses, numbers, window and checksums.
struct Outgoing {
    Direction direction = to_server;
    uint8_t flags = tcp_flag::ack;
    uint64_t offset = 0; ///< of the payload, in the stream of `direction`
    Bytes payload;
};

/// What a subscriber may do about the event that it is handling. Calls that need a flow or a
/// packet do nothing where the event has none. A test's stand-in overrides only what it needs.
class Control {
  public:
    // Events

    /// Raises this filter's own event, once the current event's other subscribers have run. What
    /// `event` points to must last until then, so put it in the `arena`.
    virtual void raise(const Event &event) = 0;
    /// Like `raise`, for a filter that has several events, each numbered as a branch. `raise` uses
    /// branch 0.
    virtual void raise_on(uint32_t /*branch*/, const Event &event) { raise(event); }
    /// Whether anything is subscribed, for this flow, to that event of this filter.
    virtual bool wanted(uint32_t /*branch*/) const { return true; }
    /// Passes on a `data`, `close` or `end` event of a nested stream, to the subscribers that read
    /// this branch as a stream. A stream has one `end`, after which its ID is free.
    virtual void raise_stream(uint32_t /*branch*/, const Event &) {}
    /// Whether anything reads that branch as a stream, for this flow.
    virtual bool stream_wanted(uint32_t /*branch*/) const { return false; }
    /// Memory that lasts until every event that follows from this built-in one has been delivered.
    virtual Arena &arena() {
        thread_local Arena for_stand_ins;
        return for_stand_ins;
    }
    /// Raises `error` on this flow, once the current event and the filters' events that follow from
    /// it have been delivered.
    virtual void report(Anomaly anomaly) = 0;
    /// Like `report`, for bytes of this flow that an inspecting subscriber cannot read as their
    /// receiver will. An inline chain also blocks the flow, so that those bytes do not pass.
    virtual void report_uninspected(Anomaly anomaly) { report(anomaly); }

    // Verdicts

    /// The receiver never sees this packet. It takes effect on sender hooks and `rexmit` only.
    virtual void drop_packet() = 0;
    /// Drops this packet and all later ones of its flow.
    virtual void block_flow() = 0;
    /// Blocks a TCP flow, and sends each end a RST. It needs `Subscription::sends`.
    virtual void reset_flow() {}
    /// Ends the flow, as `forced`, before the next packet. A later packet starts a new one.
    virtual void end_flow() {}
    /// Frees the flow's buffers and ends every subscription that does not include `end`.
    virtual void ignore_flow() = 0;
    /// No more events about the packets or the stream of one direction, and no buffer for it.
    virtual void ignore_side(Direction) {}
    /// Paints this packet and all later ones of its flow.
    virtual void paint_flow(uint8_t color) = 0;
    virtual void mark_alerted() = 0;
    /// Sets the `flow.action` of the flow's record. It is no verdict, and stops no packet.
    virtual void mark_action(FlowAction) {}
    /// Whether the verdicts so far drop this packet or block its flow.
    virtual bool dropping() const = 0;

    // Subscriptions. A change holds for this flow, from its next built-in event.

    /// The subscription that is being called.
    virtual NodeId self() const { return 0; }
    virtual void subscribe(NodeId) {}
    /// For a filter or a scope, this silences all that is below it.
    virtual void unsubscribe(NodeId) {}
    /// For a provider: its next calls count as those of this client. Returns false, and changes
    /// nothing, if the client is not subscribed to this flow.
    virtual bool act_for(NodeId) { return false; }
    /// This engine's instance of another subscription; null for a scope.
    virtual Subscriber *peer(NodeId) const { return nullptr; }

    // Timers. A subscriber has one for each flow, and it ends with the subscription.

    /// Calls this subscriber once with a `timer` event, `span` from now but at least 1 us.
    virtual void set_timer(Time /*span*/) {}
    virtual void cancel_timer() {}

    // Streams

    /// The first stored bytes at or after `offset`, from the history or from beyond a hole; empty
    /// if there are none. Ask again from their end for more. Its `gap` is what was skipped.
    virtual Chunk peek(Direction, uint64_t /*offset*/) const { return {}; }
    virtual StreamOptions stream_options(Direction) const { return {}; }
    /// Takes effect at once. Once a stream has skipped a byte because of its options, new options
    /// cannot make it deliver bytes again.
    virtual void set_stream_options(Direction, const StreamOptions &) {}

    // Packets

    /// Overwrites bytes of this packet and repairs its checksums; `Event::packet` then shows the
    /// result. The engine goes on with the flow and the numbers that the packet came with. Returns
    /// false where `drop_packet` would be too late, for bytes that were not captured, and for a
    /// packet that was tunnelled or fragmented.
    virtual bool edit(Anchor, size_t /*offset*/, Bytes) { return false; }
    /// Sends a copy of a whole frame. It raises no events and changes no state.
    virtual void send(const Frame &) {}
    /// Sends a segment as one of this flow's ends. It needs `Subscription::sends`.
    virtual void send_segment(const Outgoing &) {}

    // Labels

    /// The `flow_id` of this flow's records: from 1 to 2^53 - 1, or 0 without a flow.
    virtual uint64_t flow_id() const { return 0; }
    /// The flow's application protocol, for its logs; empty if it is not known.
    virtual std::string_view app_proto() const { return {}; }
    /// The protocol that the flow had before its present one, as before STARTTLS; else empty.
    virtual std::string_view former_app_proto() const { return {}; }
    /// Sets the flow's application protocol. The name is cut to 32 bytes and put in lower case, and
    /// `_` replaces every character but letters, digits and `.+-`.
    virtual void set_app_proto(std::string_view) {}

  protected:
    ~Control() = default;
};

} // namespace weir::engine
