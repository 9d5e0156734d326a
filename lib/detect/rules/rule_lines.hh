// Cuts a file into its rules and directives, some of which take several lines.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

struct Statement {
    std::string_view text;
    size_t line;            ///< on which it begins
    bool has_several_lines; ///< without a backslash between them, as only Snort 3 allows
};

/// `is_action` says whether a word begins a rule. Throws as `for_each_line` does.
void for_each_statement(std::string_view text, const std::string &file_name, Dialect dialect,
                        const std::function<bool(std::string_view)> &is_action,
                        const std::function<void(const Statement &)> &read);

} // namespace weir::detect::rules
