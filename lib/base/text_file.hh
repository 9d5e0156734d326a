// Reads line-based text files, with any line ending and with or without a byte-order mark.
#pragma once

#include <charconv>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

constexpr size_t max_text_file_size = 64 << 20;

/// Throws `std::runtime_error`, with the path and the reason.
std::string read_text_file(const std::string &path);

/// Whether both exist and are one file, by whatever names.
bool is_same_file(const std::string &path, const std::string &other);

/// Calls `parse(line, number)` for each line that is neither blank nor a `#` comment, without its
/// outer spaces, line ending or byte-order mark. If that throws `std::invalid_argument`, or a line
/// holds a NUL as UTF-16 does, this throws `std::runtime_error` with "file:line: reason".
void for_each_line(std::string_view text, const std::string &file_name,
                   const std::function<void(std::string_view, size_t)> &parse);

/// Names the first character in `text` that word processors and web pages put in place of an ASCII
/// one, such as a no-break space or a curly quote, and says what to type. Empty if there is none.
std::optional<std::string> find_look_alike(std::string_view text);

std::string_view trimmed(std::string_view text);
/// Removes `prefix` from the front of `text`, and returns whether it was there.
bool skip_prefix(std::string_view &text, std::string_view prefix);
/// The parts of a list that is separated by spaces, commas or both.
std::vector<std::string> words_in(std::string_view text);
/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// Empty unless all of `text`, outer spaces apart, is a decimal number that fits.
template <typename Number>
std::optional<Number> number_in(std::string_view text) {
    text = trimmed(text);
    Number value{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && stop == text.data() + text.size() ? std::optional(value)
                                                                     : std::nullopt;
}

} // namespace weir::base
