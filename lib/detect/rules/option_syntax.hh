// How a rule's options are told apart, and the slips that people make in writing them.
#pragma once

#include <string>
#include <string_view>

#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

/// Where the options start: at the first bracket that is not that of a variable.
size_t find_options(std::string_view text);
/// Removes and returns the text up to the next `;` that has no backslash and, in Snort 3, lies
/// outside a string.
std::string_view take_option(std::string_view &text, Dialect dialect);

/// Where a second option starts in the text of one, because the `;` between them is missing; or
/// `npos`. Without this check, an option that takes free text would swallow the next.
size_t find_swallowed_option(std::string_view option);

/// The text without what lies between double quotes. An open string runs to the end.
std::string outside_strings(std::string_view text);

} // namespace weir::detect::rules
