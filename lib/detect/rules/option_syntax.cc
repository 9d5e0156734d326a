#include "detect/rules/option_syntax.hh"

#include <algorithm>
#include <cctype>
#include <tuple>

#include "detect/rules/keywords/table.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// Whether a word is a keyword without an argument, and is unlikely to end some free text.
bool is_unmistakable(std::string_view word) {
    return is_bare_keyword(word) && word != "alert" && word != "bypass";
}

/// Whether `word` is an option's name, going by the text on each side of it.
bool starts_option(std::string_view before, std::string_view word, std::string_view after) {
    if (before.back() == '.' && before.find(':') == std::string_view::npos)
        return false; // it ends a name such as `tls.subject`
    const bool stands_apart = before.back() == ' ' || before.back() == '\t' || before.back() == '"';
    after = trimmed(after);
    // After a comma or a colon, a word such as `rawbytes` is an argument.
    if (after.empty())
        return stands_apart && is_unmistakable(lower_case(word)) && trimmed(before).back() != ',' &&
               trimmed(before).back() != ':';
    if (!skip_prefix(after, ":"))
        return false;
    after = trimmed(after);
    take_negation(after);
    return skip_prefix(after, "\"") ||
           ((stands_apart || before.back() == ',') && !dialects_of(lower_case(word)).empty());
}

} // namespace

size_t find_options(std::string_view text) {
    size_t at = text.find('(');
    while (at != std::string_view::npos && at != 0 && text[at - 1] == '$')
        at = text.find('(', at + 1);
    return std::min(at, text.size());
}

std::string_view take_option(std::string_view &text, Dialect dialect) {
    size_t end = 0;
    for (bool in_string = false; end < text.size() && (text[end] != ';' || in_string);) {
        in_string ^= text[end] == '"' && dialect == Dialect::snort3;
        end += text[end] == '\\' ? 2 : 1;
    }
    std::string_view option = text.substr(0, end);
    if (end < text.size())
        text = trimmed(text.substr(end + 1));
    else if (text.back() == ')')
        std::tie(option, text) = std::pair(text.substr(0, text.size() - 1), ")");
    else
        text = {};
    return option;
}

size_t find_swallowed_option(std::string_view option) {
    const size_t first = option.find_first_not_of(" \t");
    bool in_string = false;
    for (size_t at = first; at < option.size(); ++at) {
        if (option[at] == '\\') {
            ++at;
        } else if (option[at] == '"') {
            in_string = !in_string;
        } else if (!in_string && is_name_letter(option[at])) {
            size_t end = at;
            while (end < option.size() && (is_name_letter(option[end]) || option[end] == '.'))
                ++end;
            if (at != first && starts_option(option.substr(0, at), option.substr(at, end - at),
                                             option.substr(end)))
                return at;
            at = end - 1;
        }
    }
    return std::string_view::npos;
}

std::string outside_strings(std::string_view text) {
    if (text.find('"') == std::string_view::npos && text.find('\\') == std::string_view::npos)
        return std::string(text);
    std::string outside;
    bool in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"')
            in_string = !in_string;
        if (text[at] == '\\')
            ++at;
        else if (!in_string || text[at] == '"')
            outside += text[at];
    }
    return outside;
}

} // namespace weir::detect::rules
