// The stateful firewall.
#pragma once

#include <unordered_set>

#include "apps/middlebox/keyed_hash.hh"
#include "apps/middlebox/responder.hh"
#include "apps/middlebox/rule_set.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::apps::middlebox {

struct FirewallOptions {
    bool midstream = false; ///< a TCP segment other than a SYN may open a flow
    bool non_ip = false;    ///< frames that are neither IP nor ARP pass
};

/// One engine's rules and counts, all of packets.
struct FirewallState {
    struct Tally {
        uint64_t flows = 0; ///< that the rule opened
        uint64_t packets = 0;
        uint64_t bytes = 0;
    };

    /// Starts the tallies afresh. Each open flow is judged again at its next packet.
    void adopt(std::shared_ptr<const RuleSet> fresh) {
        rules = std::move(fresh);
        tallies.assign(rules->rules().size(), {});
        ++generation;
    }

    std::shared_ptr<const RuleSet> rules;
    std::vector<Tally> tallies; ///< by rule
    uint32_t generation = 0;
    uint64_t accepted = 0;
    uint64_t denied = 0;
    uint64_t related = 0;
    uint64_t neighbours = 0;
    uint64_t non_ip = 0;
    uint64_t invalid = 0;
    uint64_t tried = 0; ///< rules, in all searches
};

/// A packet passes only if its flow is open, and only a rule can open a flow. No verdict depends on
/// remembering a refusal, so evicting a flow can never let a packet in.
class FlowGuard final : public Subscriber {
  public:
    FlowGuard(const FirewallOptions &settings, const Options &options, FirewallState &state);

    /// Takes `packet` on the sender's hook, and `orphan`.
    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    struct Decision {
        const FlowKey *open; ///< in `_open`, or null
        uint32_t generation; ///< of the rules; 0 if the flow has not been judged
        uint32_t rule;
        uint32_t line;
        Action action;
        uint8_t opener; ///< an end of the key
    };

    // These and `enforce` return why the packet must be dropped, or `none`.
    Anomaly check_non_ip(uint16_t type);
    Anomaly check_ip(const Event &event, Control &control);
    Anomaly check_in_flow(const Event &event, Control &control);
    bool is_related(const Packet &error) const;
    Decision judge(const FlowKey &key, uint8_t opener);
    Anomaly enforce(const Decision &decision, const Packet &packet, Control &control);
    void close(Decision &decision);
    Anomaly invalid(Anomaly reason) {
        ++_state.invalid;
        return reason;
    }

    FirewallOptions _settings;
    FirewallState &_state;
    PerFlow<Decision> _decisions;
    std::unordered_set<FlowKey, KeyedHash> _open; ///< for ICMP errors to look up
    Responder _responder;
};

} // namespace weir::apps::middlebox
