#include "detect/expression/tokens.hh"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text_file.hh"

namespace weir::detect::expression {
namespace {

/// Names of elements, addresses, prefixes and numbers with units are all words.
bool is_in_word(unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_.:/@+-").find(letter) != std::string::npos;
}

} // namespace

std::string Token::shown() const {
    constexpr size_t max_shown = 60;
    if (kind == Kind::end)
        return "the end";
    std::string printable;
    for (const unsigned char letter : text.substr(0, max_shown))
        printable +=
            std::isprint(letter) ? std::string(1, letter) : fmt::format("\\x{:02x}", letter);
    return "'" + printable + (text.size() > max_shown ? "...'" : "'");
}

Token Tokens::take() {
    return std::exchange(_next, scan());
}

bool Tokens::accept(std::string_view text) {
    if (_next.kind == Token::Kind::quoted || lower_case(_next.text) != text)
        return false;
    take();
    return true;
}

void Tokens::expect(std::string_view text) {
    if (!accept(text))
        refuse("expected '{}', not {}", text, _next.shown());
}

Token Tokens::scan() {
    using Kind = Token::Kind;
    _rest.remove_prefix(std::min(_rest.find_first_not_of(" \t\r\n"), _rest.size()));
    if (_rest.empty())
        return {};
    const auto cut = [&](Kind kind, size_t size) {
        return Token{kind, std::exchange(_rest, _rest.substr(size)).substr(0, size)};
    };

    if (_rest[0] == '\'' || _rest[0] == '"') {
        const size_t close = _rest.find(_rest[0], 1);
        if (close == std::string_view::npos)
            refuse("no closing quote for {}", Token{Kind::quoted, _rest.substr(1)}.shown());
        return {Kind::quoted, cut(Kind::quoted, close + 1).text.substr(1, close - 1)};
    }
    for (const std::string_view sign : {"..", "==", "!=", "<=", ">=", "&&", "||"})
        if (_rest.substr(0, 2) == sign)
            return cut(Kind::sign, 2);
    size_t size = 0;
    while (size < _rest.size() && is_in_word(_rest[size]) && _rest.substr(size, 2) != "..")
        ++size;
    return size == 0 ? cut(Kind::sign, 1) : cut(Kind::word, size);
}

} // namespace weir::detect::expression
