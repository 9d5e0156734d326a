#include "detect/rules/rule_lines.hh"

#include <algorithm>

#include "base/ascii.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// The length of the comment that `text` begins with, or 0.
size_t comment_size(std::string_view text) {
    const auto through = [&](std::string_view end) {
        const size_t at = ascii::find(text, end);
        return at == std::string_view::npos ? text.size() : at + end.size();
    };
    if (text.substr(0, 2) == "/*")
        return through("*/");
    if (ascii::starts_with(text, "#begin"))
        return through("#end");
    return text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 0;
}

/// Replaces Snort 3's comments by spaces. They begin only where a line or an option could.
std::string without_comments(std::string_view text) {
    std::string result(text);
    bool is_between_options = true;
    bool is_in_string = false;
    for (size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        if (const size_t size = is_between_options ? comment_size(text.substr(at)) : 0) {
            std::replace_if(
                &result[at], &result[at] + size,
                [](char other) { return other != '\n' && other != '\r'; }, ' ');
            at += size - 1;
        } else if (byte == '\n' || byte == '\r') {
            is_between_options = true;
            is_in_string = false;
        } else if (!ascii::is_space(byte)) {
            is_in_string ^= byte == '"';
            is_between_options = !is_in_string && (byte == ';' || byte == '(' || byte == ')');
            at += byte == '\\';
        }
    }
    return result;
}

} // namespace

void for_each_statement(std::string_view text, const std::string &file_name, Dialect dialect,
                        const std::function<bool(std::string_view)> &is_action,
                        const std::function<void(const Statement &)> &read) {
    const bool joins_rules = dialect == Dialect::snort3;
    const std::string plain = joins_rules ? without_comments(text) : std::string();
    std::string joined;
    Statement statement{};
    bool is_open_rule = false;
    const auto flush = [&] {
        statement.text = joined;
        if (!trimmed(joined).empty())
            read(statement);
        joined.clear();
        is_open_rule = false;
    };
    const auto starts_rule = [&](std::string_view line) { return is_action(take_word(line)); };
    for_each_line(joins_rules ? plain : text, file_name, [&](std::string_view line, size_t number) {
        if (is_open_rule && starts_rule(line))
            flush();
        if (joined.empty())
            statement = {{}, number, false};
        statement.has_several_lines |= is_open_rule;
        joined.append(is_open_rule ? " " : "").append(line);
        if (line.back() == '\\') {
            joined.pop_back(); // with no blank in its place, since it may be inside a string
            is_open_rule = false;
        } else if (joins_rules && line.back() != ')' && starts_rule(joined)) {
            is_open_rule = true;
        } else {
            flush();
        }
    });
    flush();
}

} // namespace weir::detect::rules
