// The interface between the engine and filters or actions.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "weir/event.hh"

namespace weir {

/// What a subscriber may do about the event that it is handling. Calls that need a flow or a
/// packet do nothing where the event has none.
class Control {
  public:
    /// Raises this filter's own event, once the current event's other subscribers have run.
    virtual void raise(const Event &event) = 0;
    /// Raises `error` on this flow, after the current tree.
    virtual void report(Anomaly anomaly) = 0;

    /// The receiver never sees this packet. It takes effect on sender hooks and `rexmit` only.
    virtual void drop_packet() = 0;
    /// Drops this packet and all later ones of its flow.
    virtual void block_flow() = 0;
    /// Frees the flow's buffers and ends every subscription that does not include `end`.
    virtual void ignore_flow() = 0;
    /// Paints this packet and all later ones of its flow.
    virtual void paint_flow(uint8_t color) = 0;
    virtual void mark_alerted() = 0;

    /// Whether the verdicts so far drop this packet or block its flow.
    virtual bool dropping() const = 0;

  protected:
    ~Control() = default;
};

/// Each engine has its own instance of every subscriber, and calls it from one thread.
class Subscriber {
  public:
    virtual ~Subscriber() = default;

    /// Must not throw.
    virtual void handle(const Event &event, Control &control) = 0;
    /// The flow in `slot` has ended or unsubscribed: free and zero what was kept for it.
    virtual void forget(uint32_t /*slot*/) {}
    /// Write out what is buffered. Called about once a second of a live run, and at its end.
    virtual void flush() {}
};

/// A subscriber that only calls `handler(event, control)`.
template <typename Handler>
std::unique_ptr<Subscriber> subscriber_of(Handler handler) {
    struct Callback final : Subscriber {
        explicit Callback(Handler callable) : call(std::move(callable)) {}
        void handle(const Event &event, Control &control) override { call(event, control); }
        Handler call;
    };
    return std::make_unique<Callback>(std::move(handler));
}

} // namespace weir
