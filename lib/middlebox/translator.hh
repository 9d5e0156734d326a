// Network address and port translation for IPv4.
#pragma once

#include "middlebox/nat_table.hh"
#include "middlebox/responder.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::middlebox {

struct NatCounters {
    uint64_t outbound = 0;
    uint64_t inbound = 0;
    uint64_t unsolicited = 0;
    uint64_t exhausted = 0;
    uint64_t expired = 0;
    uint64_t untranslatable = 0;
    uint64_t mappings = 0;
    uint64_t sessions = 0;
};

/// The engine sees a connection as two one-sided flows, since each direction comes with other
/// addresses. So sessions have their own table, and outlive whatever happens to those flows.
class Translator final : public Subscriber {
  public:
    Translator(const NatOptions &settings, const Options &options, NatCounters &counters);

    /// Takes `packet` on the sender's hook, and `orphan`. Passes ARP, and what it has translated.
    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override { _logged[slot] = {}; }
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    /// A packet's two ends. For an ICMP error they are those of a reply to the quoted packet.
    struct Ends {
        Endpoint from;
        Endpoint to;
        bool opens = false; ///< it may start a session
        uint8_t flags = 0;
        std::optional<Quote> quote;
    };
    /// The end that a flow's packets had rewritten, as they left.
    struct Rewritten {
        uint32_t address;
        uint16_t port;
    };

    static std::optional<Ends> ends_of(const Packet &packet);
    bool forward(const Event &event, Control &control);
    bool answer_ping(const Packet &packet, Control &control) const;
    const NatTable::Mapping *leave(const Packet &packet, const Ends &ends, Control &control);
    const NatTable::Mapping *enter(const Ends &ends);
    void complain(const Packet &packet, IcmpMessage message, Control &control);

    const NatOptions &_settings;
    NatCounters &_counters;
    NatTable _table;
    PerFlow<Rewritten> _logged;
    Responder _responder;
};

} // namespace weir::middlebox
