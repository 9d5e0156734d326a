#pragma once
#include <click/string.hh>
#include <functional>
#include <optional>

namespace runner {

/// A use of `$name`, `${name}` or `$(name)`.
struct Reference {
    char bracket; ///< `{`, `(`, or 0 for none
    String name;
};

/// Gives a reference's value, or nothing to leave it as written.
using Resolver = std::function<std::optional<String>(const Reference &)>;

/// Replaces references, except in comments and single quotes. Between double quotes a value is
/// escaped, so that it stays one string; with `always_quote`, it is put between them.
String expand(const String &text, const Resolver &resolve, const String &where,
              bool always_quote = false);

} // namespace runner
