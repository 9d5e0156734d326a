// Markup in which text stays text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace weir::apps::report {

/// Control characters and invalid UTF-8 become U+FFFD.
std::string escaped(std::string_view text);

/// A piece of a page. Text gets into one only through `format`, which escapes it.
class Html {
  public:
    /// `markup` is a literal. Each value is a number, text, or more `Html`.
    template <size_t Size, typename... Values>
    static Html format(const char (&markup)[Size], const Values &...values) {
        Html html;
        html._markup = fmt::format(fmt::runtime(markup), safe(values)...);
        return html;
    }
    template <size_t Size, typename... Values>
    void add(const char (&markup)[Size], const Values &...values) {
        _markup += format(markup, values...)._markup;
    }
    /// For a literal that has braces of its own.
    template <size_t Size>
    static Html verbatim(const char (&markup)[Size]) {
        Html html;
        html._markup = markup;
        return html;
    }

    const std::string &markup() const { return _markup; }

  private:
    template <typename Value>
    static auto safe(const Value &value) {
        if constexpr (std::is_arithmetic_v<Value>)
            return value;
        else if constexpr (std::is_same_v<Value, Html>)
            return std::string_view(value._markup);
        else
            return escaped(value);
    }

    std::string _markup;
};

/// `1,234,567`
std::string grouped(uint64_t number);
/// `2023-11-14 22:13:20` in UTC, and with `exact`, milliseconds.
std::string date_of(int64_t time, bool exact = false);

} // namespace weir::apps::report
