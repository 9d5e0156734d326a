// A per-packet bill that takes over from a bill by stream bytes, without missing any bytes at the
// change.
#pragma once

#include <functional>

#include "apps/abacus/account.hh"
#include "weir/monitor.hh"

namespace weir::apps {

/// It subscribes to `packet`, and also needs `data`. Bytes that were sent before it subscribed, but
/// are delivered afterwards, came in no packet that it saw, so they are billed on delivery.
class AccountWithArrears final : public Account {
  public:
    AccountWithArrears(const Options &options, Totals &totals)
        : Account(options, totals), _takeovers(options.flows.capacity) {}

    void handle(const Event &event, Control &control) override {
        if (!event.flow->tracked)
            return Account::handle(event, control);
        const auto &[client, server] = event.flow->tcp;
        if (!_takeovers.find(event.slot))
            _takeovers[event.slot].sent = {client.length(), server.length()};
        Takeover &takeover = _takeovers[event.slot];

        if (event.kind != EventKind::data) {
            takeover.saw_packet = true;
            return Account::handle(event, control);
        }
        const uint64_t sent = takeover.sent[event.direction];
        if (event.chunk.offset < sent && !(takeover.saw_packet && is_in_packet(event)))
            charge(event, event.chunk.bytes.first(sent - event.chunk.offset).size);
    }

    void forget(uint32_t slot) override {
        Account::forget(slot);
        _takeovers.erase(slot);
    }

  private:
    struct Takeover {
        std::array<uint64_t, 2> sent{}; ///< the streams' lengths at the first event
        bool saw_packet = false;
    };

    static bool is_in_packet(const Event &event) {
        const uint8_t *first = event.chunk.bytes.data;
        return event.packet && !std::less()(first, event.packet->payload.begin()) &&
               std::less()(first, event.packet->payload.end());
    }

    Contexts<Takeover> _takeovers;
};

} // namespace weir::apps
