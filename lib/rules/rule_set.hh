// All that a rule file or a snort.conf holds, with what was left out and why.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rules/rule.hh"

namespace weir::rules {

/// A rule or a filter that cannot be honoured, and is not applied at all.
struct Refusal {
    Place place;
    uint32_t sid = 0; ///< 0 if there is none
    std::string reason;
    bool is_rule = true;
    std::optional<Header> header; ///< if that much was understood

    std::string text() const;
};

/// A line that is meant for another part of Snort, such as a preprocessor or an output.
struct Directive {
    Place place;
    std::string name; ///< such as `preprocessor frag3_global`
    std::string arguments;
};

using BitNumbers = std::map<std::string, uint32_t>;

struct RuleSet {
    std::vector<Rule> rules;
    std::vector<Refusal> refused;
    std::vector<Directive> passed_over;
    std::vector<std::string> files;
    BitNumbers bit_numbers;

    /// Whether it has no rule at all, not even a refused one.
    bool empty() const { return rules.empty() && refused.empty(); }
    bool rejects() const;
    bool came_from(const std::string &path) const;
    /// One line with the counts.
    std::string summary() const;
    /// A line for each refusal and each directive, and then the summary.
    std::string coverage() const;
};

/// Throws `std::runtime_error` if a file cannot be read, or the first is not in Snort's language.
/// Flowbits keep the numbers that they have in `bit_numbers`.
RuleSet read_rules(const std::string &path, BitNumbers bit_numbers = {});
/// The same for text in memory, which cannot `include`.
RuleSet parse_rules(std::string_view text, const std::string &name);

} // namespace weir::rules
