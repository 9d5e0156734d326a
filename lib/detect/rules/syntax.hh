// The words, numbers and strings of rules. Faults throw `std::invalid_argument`.
#pragma once

#include <cctype>
#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

inline bool is_name_letter(char c) {
    return ascii::is_digit(c) || ascii::is_lower(ascii::to_lower(c)) || c == '_';
}

template <typename... Values>
[[noreturn]] void reject(fmt::format_string<Values...> format, Values &&...values) {
    throw std::invalid_argument(fmt::format(format, std::forward<Values>(values)...));
}

/// For a terminal: `?` stands for each byte that is not printable ASCII.
std::string printable(std::string_view text);
/// For a message: printable, shortened and in quotes.
std::string quote(std::string_view text);

/// Rejects text with a no-break space, a curly quote or the like, and names that character.
void reject_look_alikes(std::string_view text);

/// What comes before and after the first `mark`, trimmed. Without one, all of it comes before.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char mark);
/// The trimmed parts between the marks; none if `text` is blank.
std::vector<std::string_view> split(std::string_view text, char mark);
/// Removes and returns the first word. Spaces inside `[...]` do not end it.
std::string_view take_word(std::string_view &text);
/// Removes a leading `!`, and returns whether it was there.
bool take_negation(std::string_view &text);

int64_t decimal(std::string_view text, int64_t low, int64_t high);
/// As in C: `0x` starts a hexadecimal number, and `0` an octal one.
int64_t integer(std::string_view text, int64_t low, int64_t high);

/// What lies between the outer double quotes, as it is written.
std::string_view unquoted(std::string_view text);
/// Without quotes, if it has them, and without the backslashes of escapes.
std::string message_text(std::string_view text);
/// The bytes for pairs of hexadecimal digits, which may have spaces between them.
std::string hex_bytes(std::string_view digits);
/// The bytes of a quoted string with escapes and `|0d 0a|` parts.
std::string content_bytes(std::string_view text, Dialect dialect);

/// The value that a table of `{name, value}` has for `name`, or null.
template <typename Table>
auto look_up(const Table &table, std::string_view name) -> decltype(&std::begin(table)->second) {
    for (const auto &entry : table)
        if (entry.first == name)
            return &entry.second;
    return nullptr;
}

} // namespace weir::detect::rules
