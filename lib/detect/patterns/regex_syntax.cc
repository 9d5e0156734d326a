#include "detect/patterns/regex_syntax.hh"

#include <algorithm>
#include <vector>

#include "base/ascii.hh"
#include "base/text_file.hh"

namespace weir::detect {
namespace {

using ascii::starts_with;

constexpr std::string_view no_byte = R"([^\x00-\xff])";

/// The size of `text` up to and including the first `mark` at or after `from`, or else all of it.
size_t size_through(std::string_view text, std::string_view mark, size_t from) {
    const size_t at = text.find(mark, from);
    return at == std::string_view::npos ? text.size() : at + mark.size();
}

size_t escape_size(std::string_view regex) {
    if (starts_with(regex, "\\Q"))
        return size_through(regex, "\\E", 2);
    if (starts_with(regex, "\\p{") || starts_with(regex, "\\P{"))
        return size_through(regex, "}", 3);
    return std::min<size_t>(starts_with(regex, "\\c") ? 3 : 2, regex.size());
}

/// The size of a leading `[:alpha:]` or `[:^alpha:]`, or 0.
size_t posix_class_size(std::string_view regex) {
    const size_t end = regex.find_first_not_of("^abcdefghijklmnopqrstuvwxyz", 2);
    const bool found = starts_with(regex, "[:") && end != std::string_view::npos &&
                       starts_with(regex.substr(end), ":]");
    return found ? end + 2 : 0;
}

size_t class_size(std::string_view regex) {
    std::string_view rest = regex.substr(1);
    skip_prefix(rest, "^");
    skip_prefix(rest, "]"); // a `]` in the first position is a member of the class
    while (!rest.empty() && !skip_prefix(rest, "]"))
        rest.remove_prefix(rest.front() == '\\' ? escape_size(rest)
                                                : std::max<size_t>(posix_class_size(rest), 1));
    return regex.size() - rest.size();
}

/// Follows the flag `m` through a regex's groups and its options, such as `(?m)` and `(?i-m:...)`.
class MultilineMode {
  public:
    explicit MultilineMode(bool initial) : _in_group{initial} {}

    bool is_on() const { return _in_group.back(); }

    /// `rest` is what follows the opening bracket.
    void open_group(std::string_view rest) {
        bool mode = is_on();
        const size_t end = rest.find_first_not_of("imsx-", 1);
        const bool has_options = starts_with(rest, "?") && end != std::string_view::npos;
        if (const size_t m = has_options ? rest.substr(0, end).rfind('m') : std::string_view::npos;
            m != std::string_view::npos)
            mode = rest.substr(0, m).find('-') == std::string_view::npos;
        // Options without a regex of their own hold for the rest of the group around them.
        if (has_options && rest[end] == ')')
            _in_group.back() = mode;
        _in_group.push_back(mode);
    }

    void close_group() {
        if (_in_group.size() > 1)
            _in_group.pop_back();
    }

  private:
    std::vector<bool> _in_group;
};

} // namespace

size_t token_size(std::string_view regex) {
    if (regex.front() == '\\')
        return escape_size(regex);
    if (regex.front() == '[')
        return class_size(regex);
    return starts_with(regex, "(?#") ? size_through(regex, ")", 3) : 1;
}

// Hyperscan accepts an anchor to the start only where no byte of the match can precede it. So the
// start of a line can be spelt as the newline before it, which moves no match's end.
std::optional<std::string> midstream_form(std::string_view regex, bool multiline) {
    MultilineMode mode(multiline);
    std::string result;
    bool has_anchor = false;
    while (!regex.empty()) {
        std::string_view token = regex.substr(0, token_size(regex));
        regex.remove_prefix(token.size());
        if (token == "(") {
            mode.open_group(regex);
        } else if (token == ")") {
            mode.close_group();
        } else if (token == "^" || token == "\\A") {
            has_anchor = true;
            token = token == "^" && mode.is_on() ? "\\n" : no_byte;
        }
        result += token;
    }
    return has_anchor ? std::optional(result) : std::nullopt;
}

} // namespace weir::detect
