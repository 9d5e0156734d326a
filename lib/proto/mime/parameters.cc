#include "proto/mime/parameters.hh"

#include <map>

#include "base/ascii.hh"
#include "base/text_file.hh"
#include "proto/mime/encoded_words.hh"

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

/// Calls `visit(key, value)` for each parameter.
template <typename Visit>
void for_each_parameter(std::string_view text, Visit &&visit) {
    while (!text.empty()) {
        const std::string_view key = ascii::trim(ascii::take(text, text.find_first_of(";=")));
        if (ascii::take(text, 1) == "=")
            visit(key, take_parameter_value(text));
    }
}

/// One of the numbered pieces of a long parameter.
struct ParameterSection {
    std::string text;
    bool is_encoded;
};

bool has_charset(const ParameterSection &section) {
    return section.is_encoded && std::count(section.text.begin(), section.text.end(), '\'') >= 2;
}

std::string joined_sections(const std::map<unsigned, ParameterSection> &sections) {
    std::string joined;
    std::string_view charset;
    for (const auto &[number, section] : sections) {
        std::string_view rest = section.text;
        if (number == 0 && has_charset(section)) {
            charset = ascii::take_until(rest, '\'');
            ascii::take_until(rest, '\''); // the language
        }
        joined += section.is_encoded ? percent_decoded(rest) : std::string(rest);
    }
    return utf8_of_charset(charset, joined);
}

} // namespace

std::string_view without_parameters(std::string_view value) {
    return ascii::trim(ascii::take_until(value, ';'));
}

std::optional<std::string> header_parameter(std::string_view value, std::string_view name) {
    std::optional<std::string> found;
    for_each_parameter(value, [&](std::string_view key, std::string text) {
        if (!found && ascii::same(key, name))
            found = std::move(text);
    });
    return found;
}

std::optional<std::string> extended_parameter(std::string_view value, std::string_view name) {
    std::optional<std::string> plain;
    std::optional<std::string> malformed;
    std::map<unsigned, ParameterSection> sections;
    for_each_parameter(value, [&](std::string_view key, std::string text) {
        if (!plain && ascii::same(key, name))
            plain = text;
        const bool is_encoded = !key.empty() && key.back() == '*';
        if (key.size() <= name.size() || !ascii::same(ascii::take_until(key, '*'), name))
            return;
        ParameterSection section{std::move(text), is_encoded};
        if (const auto number = number_in<unsigned>(ascii::take(key, key.find('*'))))
            sections.emplace(*number, std::move(section));
        else if (has_charset(section))
            sections.emplace(0, std::move(section));
        else if (!malformed)
            malformed = std::move(section.text);
    });
    if (!sections.empty())
        return joined_sections(sections);
    return plain ? plain : malformed;
}

std::optional<std::string> disposition_filename(std::string_view value) {
    return extended_parameter(value, "filename");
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
