// An action that counts each flow's packets, and makes IPFIX records of them.
#pragma once

#include "output/ipfix/stream.hh"
#include "weir/options.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::output::ipfix {

/// A timeout ends a record, but never its flow. 0 turns a timeout off.
struct Timeouts {
    Time active = 300 * second; ///< from its first packet
    Time idle = 60 * second;    ///< from its last
};

class Meter final : public Subscriber {
  public:
    /// The events that it needs besides `end`.
    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::sender) | EventKind::error;

    Meter(Stream stream, Timeouts timeouts, const FlowOptions &flows)
        : _stream(std::move(stream)), _timeouts(timeouts), _flow_lifetime(flows.active_timeout),
          _accounts(flows.capacity) {}

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override { _accounts[slot] = {}; }
    void flush() override { _stream.flush(); }

  private:
    struct Account {
        Usage usage;
        std::array<uint32_t, 2> packets; ///< counted over all of the flow's records; they wrap
        uint32_t stray_octets;           ///< of the last segment that might start a new connection
    };

    void note_stray(const Event &event);
    void subtract_stray(const Event &event);
    void count(const Event &event, Control &control);
    void on_timer(const Event &event, Control &control);
    void wait(const Event &event, Control &control);
    Reason reason_at_end(const Event &event) const;
    void report(const Event &event, Reason reason, const Control &control);

    Stream _stream;
    Timeouts _timeouts;
    Time _flow_lifetime;
    PerFlow<Account> _accounts;
};

} // namespace weir::output::ipfix
