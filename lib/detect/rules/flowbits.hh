// Named bits that rules set and test on a flow.
#pragma once

#include <map>

#include "detect/rules/rule_set.hh"

namespace weir::detect::rules {

/// For each bit's name, the sid of a rule that changes it.
using ChangedBits = std::map<std::string, uint32_t>;
void note_changes(const Rule &rule, ChangedBits &changed);

/// Assigns a number to each flowbit. `lost` has the bits that refused rules would have changed.
/// Each rule that would fire wrongly, or never, without those changes is refused first. Throws
/// `std::runtime_error` if the rules name whole groups so often that their lists of bits would fill
/// the memory.
void link_flowbits(RuleSet &set, const ChangedBits &lost);

/// The bits that are set on one flow.
class BitSet {
  public:
    /// Whether all of the rule's tests hold.
    bool satisfies(const Rule &rule) const;
    void apply(const Rule &rule);

  private:
    bool has(uint32_t bit) const { return bit < _bits.size() && _bits[bit]; }
    void put(uint32_t bit, bool value);

    std::vector<bool> _bits;
};

} // namespace weir::detect::rules
