// Which flows Snort must see, which it can do without, and which depend on their bytes.
#pragma once

#include "detect/prefilter/normalisers.hh"
#include "detect/rules/rule_index.hh"

namespace weir::detect::prefilter {

enum class Treatment : uint8_t {
    undecided,
    inspect,
    watch, ///< held back until the content of some rule occurs
    skip   ///< no rule has its ports
};

/// It is immutable, so engines share it.
class Policy {
  public:
    /// Throws `std::runtime_error`.
    Policy(const rules::RuleSet &set, const std::string &cache_folder);

    /// For a TCP or UDP flow.
    Treatment treatment_of(const Flow &flow) const;
    /// An index of simplified rules. Each has one caseless content, or has none and so forces its
    /// flows to be inspected.
    const rules::RuleIndex &index() const { return _index; }
    const rules::RuleGroup &group(uint8_t number, Direction direction, uint16_t server_port) const;

    /// A line for each kind of server port: what is done with its flows, and why.
    std::string report() const;

  private:
    std::string describe(uint8_t number, uint16_t port) const;

    std::vector<Normaliser> _normalisers;
    rules::RuleIndex _index;
};

} // namespace weir::detect::prefilter
