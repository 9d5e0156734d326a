// The keywords of all three dialects. Those that read one protocol are in its `Schema` instead.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

class RuleDraft;

struct Option {
    std::string_view name; ///< in lower case
    std::string_view value;
};

enum class Argument : uint8_t { none, needed, optional };

struct Keyword {
    std::string_view name;
    Dialects dialects;
    Argument argument;
    /// Throws `std::invalid_argument`.
    void (*read)(RuleDraft &, const Option &);
};

constexpr Dialects in_all = {Dialect::snort2, Dialect::snort3, Dialect::suricata};
constexpr Dialects in_snort2 = {Dialect::snort2};
constexpr Dialects in_snort3 = {Dialect::snort3};
constexpr Dialects in_suricata = {Dialect::suricata};
constexpr Dialects in_snort = in_snort2 | in_snort3;
constexpr Dialects not_in_snort2 = in_snort3 | in_suricata;
constexpr Dialects not_in_snort3 = in_snort2 | in_suricata;

// The parts of the table. Each is in the file of its name.
std::vector<Keyword> label_keywords();
std::vector<Keyword> content_keywords();
std::vector<Keyword> buffer_keywords();
std::vector<Keyword> byte_keywords();
std::vector<Keyword> packet_keywords();
std::vector<Keyword> state_keywords();
std::vector<Keyword> file_keywords();

/// Reads an option with its keyword, from the table or from the protocols. Throws
/// `std::invalid_argument`, also if the draft's dialect has no such keyword.
void read_option(RuleDraft &draft, const Option &option);

/// The dialects that have a keyword, whether or not Weir supports it.
Dialects dialects_of(std::string_view name);
/// Whether it is a keyword that needs no argument.
bool is_bare_keyword(std::string_view name);

} // namespace weir::detect::rules
