// Network address and port translation for IPv4.
#pragma once

#include <mutex>

#include "apps/middlebox/link_mtu.hh"
#include "apps/middlebox/nat_table.hh"
#include "apps/middlebox/responder.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::apps::middlebox {

struct NatCounters {
    uint64_t outbound = 0;
    uint64_t inbound = 0;
    uint64_t unsolicited = 0;
    uint64_t exhausted = 0;
    uint64_t expired = 0;
    uint64_t untranslatable = 0;
    uint64_t too_big = 0;
};

/// What the engines of one NAT have in common. An inside end has one mapping whichever threads its
/// packets reach, so there is one table, and each packet holds its lock for a few look-ups.
struct SharedNat {
    NatOptions settings;
    std::array<LinkMtu, 2> mtus; ///< by `Side`
    std::mutex mutex;
    std::optional<NatTable> table; ///< made with the first engine
};

/// The engine sees a connection as two one-sided flows, since each direction comes with other
/// addresses. So sessions have their own table, and outlive whatever happens to those flows.
class Translator final : public Subscriber {
  public:
    Translator(SharedNat &shared, const Options &options, NatCounters &counters);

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
    /// Returns why the packet must be dropped, or `none`.
    Anomaly forward(const Event &event, Control &control);
    Anomaly check_next_hop(const Packet &packet, const Ends &ends, Control &control);
    Anomaly translate(const Event &event, Ends ends, Control &control);
    bool answer_ping(const Packet &packet, Control &control) const;
    /// These return a copy of the mapping, since another thread may end it at any time.
    std::optional<NatTable::Mapping> leave(const Event &event, const Ends &ends);
    std::optional<NatTable::Mapping> enter(const Event &event, const Ends &ends);
    bool has_session(const Packet &inbound, const Ends &ends);
    bool is_outbound(const Packet &packet) const;
    bool is_inbound(const Packet &packet) const;
    /// The NAT's address on the side that the packet came from.
    std::array<uint8_t, 4> own_address(const Packet &packet) const;
    void count(Anomaly reason);

    SharedNat &_shared;
    const NatOptions &_settings;
    NatCounters &_counters;
    NatTable &_table;
    PerFlow<Rewritten> _logged;
    Responder _responder;
};

} // namespace weir::apps::middlebox
