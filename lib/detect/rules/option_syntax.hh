// The names of Snort's rule options, and the slips that people make in writing them.
#pragma once

#include <string>
#include <string_view>

namespace weir::detect::rules {

/// The reason for refusing an option that no parser has accepted: Weir lacks it, or its name is
/// misspelt.
std::string unsupported_option(std::string_view name);

/// Where a second option starts in the text of one, because the `;` between them is missing; or
/// `npos`. Without this check, an option that takes free text would swallow the next.
size_t find_swallowed_option(std::string_view option);

/// The text without what lies between double quotes. An open string runs to the end.
std::string outside_strings(std::string_view text);

} // namespace weir::detect::rules
