// What is known of a `pcre` from its text, and how to say the same to PCRE2 and Hyperscan.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace weir::detect::rules {

/// Rewrites a pattern for PCRE 8, which Snort uses, so that PCRE2 and Hyperscan accept it and read
/// it in the same way.
std::string portable_form(std::string_view pattern);

/// Whether one of the pattern's tokens starts one of `texts`, as `\b` or `(?!` may.
bool mentions(std::string_view pattern, std::initializer_list<std::string_view> texts);

/// Whether it has a `|` outside all groups.
bool has_alternatives(std::string_view pattern);

/// Bytes with which every match starts; perhaps none. The flag `x` must be off.
std::string leading_literal_of(std::string_view pattern);

/// Runs of bytes that every match holds, in lower case. Only those outside all groups are found. The
/// flag `x` must be off.
std::vector<std::string> required_literals_of(std::string_view pattern);

} // namespace weir::detect::rules
