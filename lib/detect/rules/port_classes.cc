#include "detect/rules/port_classes.hh"

#include <map>
#include <set>
#include <unordered_map>

namespace weir::detect::rules {

void add_port_uses(RuleId rule, const Header &header, Direction direction,
                   std::vector<PortUse> &port_uses) {
    if (header.direction.value_or(direction) != direction)
        return;
    static const PortSet all_ports(std::vector{PortRange{0, UINT16_MAX}});
    if (header.services != 0)
        return port_uses.push_back({rule, &all_ports});
    if (direction == to_server || header.both_ways)
        port_uses.push_back({rule, header.destination.ports.get()});
    if (direction == to_client || header.both_ways)
        port_uses.push_back({rule, header.source.ports.get()});
}

std::vector<PortClass> classify_ports(const std::vector<PortUse> &port_uses) {
    std::map<const PortSet *, std::vector<RuleId>> claimants;
    for (const PortUse &port_use : port_uses)
        claimants[port_use.ports].push_back(port_use.rule);
    std::set<size_t> ends{port_count}; // each is just past a run of ports that no set divides
    for (const auto &[set, rules] : claimants)
        for (const PortRange &span : set->intervals())
            ends.insert({span.low, size_t{span.high} + 1});
    ends.erase(0);

    std::vector<PortClass> classes;
    std::unordered_map<std::vector<bool>, size_t> numbers;
    size_t first = 0;
    for (const size_t end : ends) {
        std::vector<bool> memberships;
        memberships.reserve(claimants.size());
        for (const auto &[set, rules] : claimants)
            memberships.push_back(set->has(first));
        const auto [known, is_new] = numbers.try_emplace(std::move(memberships), classes.size());
        if (is_new) {
            std::vector<RuleId> &all = classes.emplace_back().rules;
            for (const auto &[set, rules] : claimants)
                if (set->has(first))
                    all.insert(all.end(), rules.begin(), rules.end());
            std::stable_sort(all.begin(), all.end());
            all.erase(std::unique(all.begin(), all.end()), all.end());
        }
        PortClass &found = classes[known->second];
        found.ports.append({static_cast<uint16_t>(first), static_cast<uint16_t>(end - 1)});
        first = end;
    }
    return classes;
}

} // namespace weir::detect::rules
