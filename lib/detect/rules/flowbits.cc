#include "detect/rules/flowbits.hh"

#include <algorithm>
#include <deque>
#include <set>
#include <stdexcept>
#include <utility>

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Verb = StateOption::Verb;

/// The limit on the total size of the groups, summed over all options that name a whole group.
constexpr size_t max_group_members = 1 << 24;

/// Calls `visit(flowbits, name)` for each bit that a rule names.
template <typename Visitor>
void for_each_bit(const Rule &rule, Visitor &&visit) {
    for (const StateOption &flowbits : rule.state_options)
        for (const std::string &name : flowbits.names)
            visit(flowbits, name);
}

/// Refuses the rules that depend on a refused one, and those that depend on them in turn. It visits
/// each use of a bit once, so the order of the rules does not matter.
class Dependents {
  public:
    explicit Dependents(RuleSet &set) : _set(set), _is_refused(set.rules.size()) {
        for (size_t number = 0; number < set.rules.size(); ++number)
            for_each_bit(set.rules[number],
                         [&](const StateOption &flowbits, const std::string &name) {
                             Bit &bit = _bits[name];
                             if (flowbits.verb == Verb::is_set)
                                 bit.need_any_change.push_back(number);
                             else if (flowbits.is_test())
                                 bit.need_every_change.push_back(number);
                             else
                                 ++bit.changes;
                         });
    }

    void refuse(const ChangedBits &lost) {
        _losses.assign(lost.begin(), lost.end());
        for (; !_losses.empty(); _losses.pop_front()) {
            const auto &[name, sid] = _losses.front();
            Bit &bit = _bits[name];
            const std::string reason = fmt::format(
                "flowbits: {} depends on sid {}, which is not loaded", quote(name), sid);
            refuse_all(std::exchange(bit.need_every_change, {}), reason);
            if (bit.changes == 0)
                refuse_all(std::exchange(bit.need_any_change, {}), reason);
        }
        std::vector<Rule> kept;
        for (size_t number = 0; number < _set.rules.size(); ++number)
            if (!_is_refused[number])
                kept.push_back(std::move(_set.rules[number]));
        _set.rules = std::move(kept);
    }

  private:
    struct Bit {
        size_t changes = 0; ///< by rules that are still loaded
        /// The rules that test the bit. An `isset` rule works while any rule that changes the bit
        /// is loaded, but an `isnotset` rule needs all of them.
        std::vector<size_t> need_any_change, need_every_change;
    };

    void refuse_all(const std::vector<size_t> &numbers, const std::string &reason) {
        for (const size_t number : numbers) {
            if (_is_refused[number])
                continue;
            _is_refused[number] = true;
            const Rule &rule = _set.rules[number];
            _set.refused.push_back(Refusal::of(rule, reason));
            for_each_bit(rule, [&](const StateOption &flowbits, const std::string &name) {
                if (flowbits.is_test())
                    return;
                --_bits[name].changes;
                _losses.emplace_back(name, rule.signature.id);
            });
        }
    }

    RuleSet &_set;
    std::vector<bool> _is_refused;
    std::map<std::string, Bit> _bits;
    /// Bits whose dependents are still to be found, each with the sid of a refused rule.
    std::deque<std::pair<std::string, uint32_t>> _losses;
};

/// A misspelt bit would silently disable a blocking rule.
void warn_of_unset_bits(RuleSet &set) {
    ChangedBits changed;
    for (const Rule &rule : set.rules)
        note_changes(rule, changed);
    for (const Rule &rule : set.rules)
        for_each_bit(rule, [&](const StateOption &test, const std::string &name) {
            if (is_blocking(rule.action) && test.verb == Verb::is_set && changed.count(name) == 0)
                set.warnings.push_back({rule.place, fmt::format("sid {}: flowbits: no rule sets {}",
                                                                rule.signature.id, quote(name))});
        });
}

} // namespace

void note_changes(const Rule &rule, ChangedBits &changed) {
    for_each_bit(rule, [&](const StateOption &flowbits, const std::string &name) {
        if (!flowbits.is_test())
            changed.emplace(name, rule.signature.id);
    });
}

void link_flowbits(RuleSet &set, const ChangedBits &lost) {
    if (!lost.empty())
        Dependents(set).refuse(lost);
    warn_of_unset_bits(set);

    BitNumbers &numbers = set.bit_numbers;
    std::map<std::string, std::set<uint32_t>> groups; // the one with no name has every bit
    for (Rule &rule : set.rules)
        for (StateOption &flowbits : rule.state_options)
            for (const std::string &name : flowbits.names) {
                const uint32_t bit = numbers.emplace(name, numbers.size()).first->second;
                flowbits.bits.push_back(bit);
                if (flowbits.scope != StateOption::Scope::flow)
                    continue;
                groups[flowbits.group].insert(bit);
                groups[""].insert(bit);
            }
    size_t members = 0;
    for (Rule &rule : set.rules)
        for (StateOption &flowbits : rule.state_options) {
            const std::set<uint32_t> &group = groups[flowbits.group];
            if (flowbits.names.empty() || flowbits.verb == Verb::set_only)
                members += group.size();
            if (members > max_group_members)
                throw std::runtime_error(fmt::format(
                    "{}: flowbits: the groups that rules name come to more than {} bits",
                    text_of(rule.place), max_group_members));
            if (flowbits.names.empty())
                flowbits.bits.assign(group.begin(), group.end());
            if (flowbits.verb == Verb::set_only)
                flowbits.group_bits.assign(group.begin(), group.end());
        }
}

bool FlowVariables::passes(const StateOption &test) const {
    if (test.scope == StateOption::Scope::flow) {
        const size_t set = std::count_if(test.bits.begin(), test.bits.end(),
                                         [&](uint32_t bit) { return has(bit); });
        return (test.any ? set != 0 : set == test.bits.size()) == (test.verb == Verb::is_set);
    }
    const std::optional<uint32_t> value = integer_of(test.bits.front());
    if (test.verb != Verb::compare)
        return value.has_value() == (test.verb == Verb::is_set);
    const uint32_t operand = operand_of(test);
    return value && test.relation[*value < operand ? 0 : *value == operand ? 1 : 2];
}

void FlowVariables::apply(const StateOption &change) {
    if (change.scope == StateOption::Scope::flow) {
        for (const uint32_t bit : change.group_bits)
            put(bit, false);
        for (const uint32_t bit : change.bits)
            put(bit, change.verb == Verb::toggle ? !has(bit) : change.verb != Verb::unset);
        return;
    }
    const uint32_t number = change.bits.front();
    const uint32_t operand = operand_of(change);
    auto entry = std::find_if(_integers.begin(), _integers.end(),
                              [&](const auto &known) { return known.first == number; });
    if (entry == _integers.end())
        entry = _integers.emplace(entry, number, 0);
    uint32_t &value = entry->second;
    value = change.verb == Verb::add        ? value + operand
            : change.verb == Verb::subtract ? value - operand
                                            : operand;
}

std::optional<uint32_t> FlowVariables::integer_of(uint32_t number) const {
    for (const auto &[known, value] : _integers)
        if (known == number)
            return value;
    return std::nullopt;
}

uint32_t FlowVariables::operand_of(const StateOption &option) const {
    return option.bits.size() > 1 ? integer_of(option.bits[1]).value_or(0) : option.operand;
}

void FlowVariables::put(uint32_t bit, bool value) {
    if (bit >= _bits.size())
        _bits.resize(bit + 1);
    _bits[bit] = value;
}

} // namespace weir::detect::rules
