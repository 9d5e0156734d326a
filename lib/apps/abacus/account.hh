// A bill for each flow.
#pragma once

#include <string>
#include <vector>

#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::apps {

/// Bills the chunk of a `data` or `rexmit` event, and the IP datagram of any other.
class Account : public Subscriber {
  public:
    struct Bill {
        uint64_t events;
        std::array<uint64_t, 2> bytes;
    };
    struct Totals {
        uint64_t events = 0;
        uint64_t bytes = 0;
    };

    static std::vector<std::string> fields() {
        return {"events", "bytes", "bytes_toserver", "bytes_toclient"};
    }

    Account(const Options &options, Totals &totals)
        : _bills(options.flows.capacity), _totals(totals) {}

    void handle(const Event &event, Control &) override {
        if (!event.flow)
            return;
        const bool by_chunk = event.kind == EventKind::data || event.kind == EventKind::rexmit;
        const uint64_t datagram = event.packet ? event.packet->ip_length : 0;
        const uint64_t bytes = by_chunk ? event.chunk.bytes.size : datagram;
        ++_bills[event.slot].events;
        ++_totals.events;
        charge(event, bytes);
    }

    void forget(uint32_t slot) override {
        const auto &[events, bytes] = _bills[slot];
        if ((events | bytes[to_server] | bytes[to_client]) != 0) // a write may allocate a page
            _bills[slot] = {};
    }

    void describe(uint32_t slot, Fields &fields) const override {
        const auto &[events, bytes] = _bills[slot];
        fields.number("events", events);
        fields.number("bytes", bytes[to_server] + bytes[to_client]);
        fields.number("bytes_toserver", bytes[to_server]);
        fields.number("bytes_toclient", bytes[to_client]);
    }

  protected:
    void charge(const Event &event, uint64_t bytes) {
        _bills[event.slot].bytes[event.direction] += bytes;
        _totals.bytes += bytes;
    }

  private:
    PerFlow<Bill> _bills;
    Totals &_totals;
};

} // namespace weir::apps
