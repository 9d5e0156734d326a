#include "rules/flowbits.hh"

#include <set>

#include "rules/syntax.hh"

namespace weir::rules {
namespace {

using Verb = Flowbits::Verb;

std::string missing_change(const Rule &rule, const ChangedBits &lost, const ChangedBits &kept) {
    for (const Flowbits &test : rule.flowbits)
        for (const std::string &name : test.names) {
            const auto changer = lost.find(name);
            if (test.is_test() && changer != lost.end() &&
                (test.verb == Verb::is_not_set || kept.count(name) == 0))
                return fmt::format("flowbits: {} depends on sid {}, which is not loaded",
                                   quote(name), changer->second);
        }
    return {};
}

/// Returns whether the rules that it refused change bits themselves.
bool refuse_dependents(RuleSet &set, ChangedBits &lost) {
    ChangedBits kept;
    for (const Rule &rule : set.rules)
        note_changes(rule, kept);
    bool spreads = false;
    const auto refuse = [&](const Rule &rule) {
        const std::string reason = missing_change(rule, lost, kept);
        if (reason.empty())
            return false;
        set.refused.push_back({rule.place, rule.signature.id, reason, true, rule.header});
        note_changes(rule, lost);
        spreads |= rule.changes_bits;
        return true;
    };
    set.rules.erase(std::remove_if(set.rules.begin(), set.rules.end(), refuse), set.rules.end());
    return spreads;
}

} // namespace

void note_changes(const Rule &rule, ChangedBits &changed) {
    for (const Flowbits &flowbits : rule.flowbits)
        if (!flowbits.is_test())
            for (const std::string &name : flowbits.names)
                changed.emplace(name, rule.signature.id);
}

void link_flowbits(RuleSet &set, ChangedBits lost) {
    for (bool again = !lost.empty(); again;)
        again = refuse_dependents(set, lost);

    BitNumbers &numbers = set.bit_numbers;
    std::map<std::string, std::set<uint32_t>> groups; // the one with no name has every bit
    for (Rule &rule : set.rules)
        for (Flowbits &flowbits : rule.flowbits)
            for (const std::string &name : flowbits.names) {
                const uint32_t bit = numbers.emplace(name, numbers.size()).first->second;
                flowbits.bits.push_back(bit);
                groups[flowbits.group].insert(bit);
                groups[""].insert(bit);
            }
    for (Rule &rule : set.rules)
        for (Flowbits &flowbits : rule.flowbits) {
            const std::set<uint32_t> &group = groups[flowbits.group];
            if (flowbits.names.empty())
                flowbits.bits.assign(group.begin(), group.end());
            if (flowbits.verb == Verb::set_only)
                flowbits.group_bits.assign(group.begin(), group.end());
        }
}

bool BitSet::satisfies(const Rule &rule) const {
    return std::all_of(rule.flowbits.begin(), rule.flowbits.end(), [&](const Flowbits &test) {
        if (!test.is_test())
            return true;
        const size_t set = std::count_if(test.bits.begin(), test.bits.end(),
                                         [&](uint32_t bit) { return has(bit); });
        return (test.any ? set != 0 : set == test.bits.size()) == (test.verb == Verb::is_set);
    });
}

void BitSet::apply(const Rule &rule) {
    for (const Flowbits &change : rule.flowbits) {
        if (change.is_test())
            continue;
        for (const uint32_t bit : change.group_bits)
            put(bit, false);
        for (const uint32_t bit : change.bits)
            put(bit, change.verb == Verb::toggle ? !has(bit) : change.verb != Verb::unset);
    }
}

void BitSet::put(uint32_t bit, bool value) {
    if (bit >= _bits.size())
        _bits.resize(bit + 1);
    _bits[bit] = value;
}

} // namespace weir::rules
