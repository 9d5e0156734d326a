// A quick test of ports and flags, so that most TCP segments skip the per-packet rules.
#pragma once

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Passes every segment whose ports and flags suit one of its rules, and perhaps more.
class SegmentPrefilter {
  public:
    void add(const Rule &rule);
    bool passes(const FlowKey &key, uint8_t tcp_flags) const {
        return std::any_of(_exemptions.begin(), _exemptions.end(), [&](const Exemption &exemption) {
            return exemption.tcp_flags[tcp_flags] &&
                   (exemption.ports.has(key.port[0]) || exemption.ports.has(key.port[1]));
        });
    }

  private:
    struct Exemption {
        PortRange ports; ///< around those of one end
        std::bitset<256> tcp_flags;
    };

    std::vector<Exemption> _exemptions;
};

} // namespace weir::detect::rules
