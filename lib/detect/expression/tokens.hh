// Cuts an expression into words, quoted text and signs.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace weir::detect::expression {

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> reason, Values &&...values) {
    throw std::invalid_argument(fmt::format(reason, std::forward<Values>(values)...));
}

struct Token {
    enum class Kind : uint8_t { word, quoted, sign, end };
    Kind kind = Kind::end;
    std::string_view text;

    /// For a message: in quotes, printable and short.
    std::string shown() const;
};

/// What a word means is left to the parser, which knows the type that it expects.
class Tokens {
  public:
    explicit Tokens(std::string_view text) : _rest(text) { take(); }

    const Token &peek() const { return _next; }
    Token take();
    /// Takes the next token if it is this sign, or this word in any letter case.
    bool accept(std::string_view text);
    void expect(std::string_view text);

  private:
    Token scan();

    std::string_view _rest;
    Token _next;
};

} // namespace weir::detect::expression
