// The keywords that the registry's protocols offer to rules.
#pragma once

#include <array>
#include <map>

#include "detect/rules/keywords/table.hh"
#include "proto/probe_state.hh"

namespace weir::detect::rules {

/// What a keyword means in one protocol: a buffer or a test.
struct ProtocolUse {
    uint8_t protocol; ///< its place in the registry
    const RuleKeyword *keyword;
    const FieldSpec *field;
    const TestSpec *test;
};
using ProtocolUses = std::vector<ProtocolUse>;

/// By each spelling, and then by dialect.
const std::map<std::string_view, std::array<ProtocolUses, std::size(all_dialects)>> &
protocol_keywords();
/// Null if no protocol has it.
const ProtocolUses *find_protocol_keyword(std::string_view name, Dialect dialect);
/// Returns false if no protocol has it. Throws `std::invalid_argument`.
bool read_protocol_keyword(RuleDraft &draft, const Option &option);

/// The registry's protocols that a rule means by a name such as `http`, which stands for both
/// versions. Empty if Weir has no parser for it.
ProtocolSet protocols_named(std::string_view name);

} // namespace weir::detect::rules
