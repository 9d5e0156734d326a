// What Weir needs to know of a regex's text. Hyperscan parses and checks the whole of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::detect {

/// The size of the first token of `regex`, which is not empty. A token is an escape, a quotation
/// (`\Q...\E`), a character class, a comment (`(?#...)`) or any other single character.
size_t token_size(std::string_view regex);

/// Hyperscan takes the first byte that it is shown for the start of the stream. This returns a regex
/// that matches the same bytes when a scan begins anywhere else, or nothing if `regex` has no anchor
/// to the start. The result may be one that cannot match at all. `multiline` is the flag `m`.
std::optional<std::string> midstream_form(std::string_view regex, bool multiline);

} // namespace weir::detect
