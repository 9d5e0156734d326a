// The named bits and integers that rules change and test.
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

/// The bits that are set on one flow, and its integers.
class FlowVariables {
  public:
    bool passes(const StateOption &test) const;
    void apply(const StateOption &change);

  private:
    bool has(uint32_t bit) const { return bit < _bits.size() && _bits[bit]; }
    void put(uint32_t bit, bool value);
    std::optional<uint32_t> integer_of(uint32_t number) const;
    uint32_t operand_of(const StateOption &option) const;

    std::vector<bool> _bits;
    std::vector<std::pair<uint32_t, uint32_t>> _integers; ///< the number of each, and its value
};

} // namespace weir::detect::rules
