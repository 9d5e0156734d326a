// Keeps the passwords in URLs out of logs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::output {

enum class Passwords : uint8_t { hidden, logged };

/// The text with `***` in place of each password in a URL, or nothing if it has none. A password is
/// what follows the colon in `//user:password@host`, or the value of a query parameter whose name
/// ends in `password`, `passwd`, `passphrase` or `pwd`, or is `pass`.
std::optional<std::string> hide_passwords(std::string_view text);

} // namespace weir::output
