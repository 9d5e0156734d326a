#include "proto/mime/parameters.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

/// Removes a parameter's value and the semicolon after it. A backslash escapes only a quote or a
/// backslash, since some browsers send Windows paths as they are.
std::string take_parameter_value(std::string_view &text) {
    text = ascii::trim_front(text);
    if (text.substr(0, 1) != "\"")
        return std::string(ascii::trim(ascii::take_until(text, ';')));
    std::string value;
    for (text.remove_prefix(1); !text.empty() && text.front() != '"'; text.remove_prefix(1)) {
        if (text.substr(0, 2) == "\\\"" || text.substr(0, 2) == "\\\\")
            text.remove_prefix(1);
        value += text.front();
    }
    ascii::take_until(text, ';');
    return value;
}

std::string utf8_of_latin1(std::string_view text) {
    std::string converted;
    for (const uint8_t byte : ascii::bytes_of(text)) {
        if (byte >= 0x80)
            converted += static_cast<char>(0xC0 | byte >> 6);
        converted += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
    }
    return converted;
}

} // namespace

std::string_view without_parameters(std::string_view value) {
    return ascii::trim(ascii::take_until(value, ';'));
}

std::optional<std::string> header_parameter(std::string_view value, std::string_view name) {
    while (!value.empty()) {
        const std::string_view key = ascii::trim(ascii::take(value, value.find_first_of(";=")));
        if (ascii::take(value, 1) != "=")
            continue;
        std::string text = take_parameter_value(value);
        if (ascii::same(key, name))
            return text;
    }
    return std::nullopt;
}

std::optional<std::string> disposition_filename(std::string_view value) {
    const std::optional<std::string> extended = header_parameter(value, "filename*");
    if (!extended || std::count(extended->begin(), extended->end(), '\'') < 2) {
        const std::optional<std::string> plain = header_parameter(value, "filename");
        return plain ? plain : extended;
    }
    std::string_view rest = *extended;
    const std::string_view charset = ascii::take_until(rest, '\'');
    ascii::take_until(rest, '\''); // the language
    const std::string name = percent_decoded(rest);
    return ascii::same(charset, "iso-8859-1") ? utf8_of_latin1(name) : name;
}

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    while (!text.empty()) {
        const bool may_be_escape = text.size() >= 3 && text[0] == '%';
        const auto high = may_be_escape ? ascii::hex_value(text[1]) : std::nullopt;
        const auto low = may_be_escape ? ascii::hex_value(text[2]) : std::nullopt;
        decoded += high && low ? static_cast<char>(*high << 4 | *low) : text[0];
        text.remove_prefix(high && low ? 3 : 1);
    }
    return decoded;
}

} // namespace weir::proto
