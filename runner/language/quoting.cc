#include "quoting.hh"
#include <click/confparse.hh>
#include <algorithm>
#include <string_view>

namespace runner {
namespace {

bool starts(const char *at, const char *end, std::string_view prefix) {
    return std::string_view(at, end - at).substr(0, prefix.size()) == prefix;
}

const char *skip_past(const char *at, const char *end, std::string_view closer) {
    const size_t found = std::string_view(at, end - at).find(closer);
    return found == std::string_view::npos ? end : at + found + closer.size();
}

const char *skip_comment(const char *at, const char *end) {
    if (at[1] == '*')
        return skip_past(at + 2, end, "*/");
    return std::find_if(at, end, [](char byte) { return byte == '\n' || byte == '\r'; });
}

int hex_digit(char byte) {
    if (!isxdigit(static_cast<unsigned char>(byte)))
        return -1;
    return byte <= '9' ? byte - '0' : (byte | 0x20) - 'a' + 10;
}

/// Reads the rest of `\<48 69>`.
const char *read_hex_block(const char *at, const char *end, String &out) {
    for (int high = -1; at < end && *at != '>';) {
        const int digit = hex_digit(*at);
        if (digit >= 0 && high >= 0)
            out += static_cast<char>(high * 16 + digit);
        if (digit >= 0)
            high = high < 0 ? digit : -1;
        at = starts_comment(at, end) ? skip_comment(at, end) : at + 1;
    }
    return at < end ? at + 1 : end;
}

const char *read_number(const char *at, const char *end, int base, String &out) {
    unsigned value = 0;
    for (; at < end && hex_digit(*at) >= 0 && hex_digit(*at) < base; ++at)
        value = value * base + hex_digit(*at);
    out += static_cast<char>(value);
    return at;
}

/// Reads what follows a backslash.
const char *read_escape(const char *at, const char *end, String &out) {
    constexpr std::string_view letters = "abfnrtv", controls = "\a\b\f\n\r\t\v";
    if (*at == '<')
        return read_hex_block(at + 1, end, out);
    if (*at == 'x')
        return read_number(at + 1, end, 16, out);
    if (*at >= '0' && *at <= '7')
        return read_number(at, at + std::min<ptrdiff_t>(3, end - at), 8, out);
    if (*at == '\r' || *at == '\n')
        return at + (starts(at, end, "\r\n") ? 2 : 1);
    const size_t letter = letters.find(*at);
    out += letter == std::string_view::npos ? *at : controls[letter];
    return at + 1;
}

/// Appends the meaning of the unit at `at`, which is no comment, and returns its end.
const char *read_unit(const char *at, const char *end, String &out) {
    if (starts(at, end, "\\<"))
        return read_hex_block(at + 2, end, out);
    const char quote = *at++;
    if (quote != '"' && quote != '\'') {
        out += quote;
        return at;
    }
    while (at < end && *at != quote)
        if (quote == '"' && *at == '\\' && at + 1 < end)
            at = read_escape(at + 1, end, out);
        else
            out += *at++;
    return at < end ? at + 1 : end;
}

/// Reads up to `end` or, if asked, a comma. A gap that holds a comment becomes one space.
String read_uncommented(const char *&at, const char *end, bool stop_at_comma) {
    String text;
    for (;;) {
        const char *gap = at;
        at = skip_blank(at, end);
        if (at == end || (stop_at_comma && *at == ','))
            return text;
        if (text && gap != at)
            text += std::all_of(gap, at, is_space) ? String(gap, at) : " ";
        const char *unit = at;
        at = skip_plain(skip_unit(at, end), end);
        text += String(unit, at);
    }
}

/// Reads up to the next gap, and steps over that.
String read_word(const char *&at, const char *end) {
    const char *first = at = skip_blank(at, end);
    while (at < end && !is_space(*at) && !starts_comment(at, end))
        at = skip_unit(at, end);
    String word(first, at);
    at = skip_blank(at, end);
    return word;
}

} // namespace

bool starts_comment(const char *at, const char *end) {
    return starts(at, end, "//") || starts(at, end, "/*");
}

const char *skip_unit(const char *at, const char *end) {
    String ignored;
    return starts_comment(at, end) ? skip_comment(at, end) : read_unit(at, end, ignored);
}

const char *skip_blank(const char *at, const char *end) {
    while (at < end && (is_space(*at) || starts_comment(at, end)))
        at = skip_unit(at, end);
    return at;
}

const char *skip_word(const char *at, const char *end) {
    return std::find_if_not(at, end, is_word_byte);
}

const char *skip_plain(const char *at, const char *end) {
    return std::min(at + strcspn(at, "\"'\\/,$ \t\n\v\f\r"), end);
}

String escape(const String &text) {
    String out;
    for (const unsigned char byte : text) {
        const bool printable = byte >= ' ' && byte < 0x7f;
        if (!printable || byte == '\\' || byte == '"' || byte == '$')
            out += '\\';
        if (printable)
            out += static_cast<char>(byte);
        else
            for (const int shift : {6, 3, 0})
                out += static_cast<char>('0' + (byte >> shift & 7));
    }
    return out;
}

} // namespace runner

String cp_uncomment(const String &text) {
    const char *at = text.begin();
    return runner::read_uncommented(at, text.end(), false);
}

String cp_unquote(const String &text) {
    const String bare = cp_uncomment(text);
    String out;
    for (const char *at = bare.begin(); at < bare.end();)
        at = runner::read_unit(at, bare.end(), out);
    return out;
}

void cp_argvec(const String &text, Vector<String> &arguments) {
    for (const char *at = text.begin(); at < text.end();) {
        const String argument = runner::read_uncommented(at, text.end(), true);
        const bool comma = at < text.end();
        if (argument || comma)
            arguments.push_back(argument);
        at += comma;
    }
}

void cp_spacevec(const String &text, Vector<String> &words) {
    const char *at = text.begin();
    while (const String word = runner::read_word(at, text.end()))
        words.push_back(word);
}

String cp_shift_spacevec(String &text) {
    const char *at = text.begin();
    String word = runner::read_word(at, text.end());
    text = String(at, text.end());
    return word;
}
