// Divides the server ports into classes to which the same rules apply.
#pragma once

#include <vector>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

constexpr size_t port_count = 65536;

/// States that a rule applies on a set of server ports. A rule may have several of these, which are
/// adjacent in the list.
struct PortUse {
    RuleId rule;
    const PortSet *ports;
};

/// Appends the claims that a rule's header makes for packets in one direction.
void add_port_uses(RuleId rule, const Header &header, Direction direction,
                   std::vector<PortUse> &port_uses);

/// Ports that have the same rules.
struct PortClass {
    PortSet ports;
    std::vector<RuleId> rules;
};

/// Returns the classes in the order of their lowest ports.
std::vector<PortClass> classify_ports(const std::vector<PortUse> &port_uses);

} // namespace weir::detect::rules
