// The firewall's rule file. docs/middleboxes.md has its grammar.
#pragma once

#include <string>

#include "apps/middlebox/value_set.hh"

namespace weir::apps::middlebox {

enum class Action : uint8_t { accept, drop, reject };
std::string_view name_of(Action action);

/// What a rule can test of the packet that opens a flow.
namespace field {
enum : uint8_t { protocol, source, destination, source_port, port, icmp_type, count };
} // namespace field
using Opening = std::array<Value, field::count>;

/// Stands for the port or the ICMP type of a packet that has none.
constexpr uint64_t absent = 1 << 16;
/// ICMPv6's types follow ICMP's.
constexpr uint64_t icmp6_types = 256;

struct Rule {
    Action action = Action::drop;
    std::array<ValueSet, field::count> tests; ///< an empty set passes every packet
    size_t line = 0;
    std::string text;

    bool matches(const Opening &opening) const;
};

constexpr size_t max_rules = 100'000;
/// Addresses, ports and ranges in a file, with every use of a name counted in full.
constexpr size_t max_rule_values = 2'000'000;

/// Throws `std::runtime_error` with "file:line: reason".
std::vector<Rule> parse_rules(std::string_view text, const std::string &file_name);

} // namespace weir::apps::middlebox
