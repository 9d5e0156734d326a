// Sorts ports by the rules that name them.
#pragma once

#include <vector>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

constexpr size_t port_count = 65536;

/// That a rule applies on some server ports. A rule may make several claims, one after the other.
struct Claim {
    RuleId rule;
    const PortSet *ports;
};

/// Adds those of a header for packets in one direction.
void add_claims(RuleId rule, const Header &header, Direction direction, std::vector<Claim> &claims);

/// Ports that have the same rules.
struct PortClass {
    PortSet ports;
    std::vector<RuleId> rules;
};

/// In order of their lowest ports.
std::vector<PortClass> classify_ports(const std::vector<Claim> &claims);

} // namespace weir::detect::rules
