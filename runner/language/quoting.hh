#pragma once
// Click's comments, quotes and escapes, which its language and its arguments share.
#include <click/string.hh>
#include <cctype>

namespace runner {

inline bool is_space(char byte) {
    return isspace(static_cast<unsigned char>(byte));
}
inline bool is_letter(char byte) {
    return isalpha(static_cast<unsigned char>(byte)) || byte == '_';
}
inline bool is_word_byte(char byte) {
    return is_letter(byte) || (byte >= '0' && byte <= '9');
}

bool starts_comment(const char *at, const char *end);
/// Steps over one comment, quoted string or `\<hex>`, or else one byte. What is left open runs
/// to `end`.
const char *skip_unit(const char *at, const char *end);
/// Steps over white space and comments.
const char *skip_blank(const char *at, const char *end);
/// Steps over letters, digits and underscores.
const char *skip_word(const char *at, const char *end);
/// Steps over bytes that have no meaning of their own. The text must be part of a `String`.
const char *skip_plain(const char *at, const char *end);

/// Escapes text so that it stands for itself between double quotes.
String escape(const String &text);

} // namespace runner
