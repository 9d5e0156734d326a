#pragma once
// How the runner words and prints what goes wrong.
#include <click/error.hh>
#include <cstdarg>
#include <string_view>
#include <vector>

namespace runner {

/// An exception that ends the run before it starts. The message is the line to print, or empty if
/// the error has been printed already.
struct Refusal {
    String message;
};

/// Throws a `Refusal`. `where` is a landmark, perhaps followed by an element.
[[noreturn]] void refuse(const String &where, const String &message);
/// The message for a feature that Click has and the runner lacks.
String needs_fastclick(const String &feature);

/// Prints on standard error as one line, with control characters escaped.
void print_line(const String &line);
/// For a fault at run time: prints the line, once, and makes the exit status 1.
void fail(const String &line);
bool has_failed();

/// In single quotes, and shortened if long.
String quoted(const String &text);
String format(const char *format, va_list arguments);

/// The candidate that `name` is most likely a misspelling of, or nothing.
String nearest(const String &name, const std::vector<String> &candidates);
/// "; did you mean 'x'?", or nothing.
String suggestion(const String &name, const std::vector<String> &candidates);

/// Prints messages behind a prefix. Later errors mostly follow from the first, so it drops them.
class Reporter : public ErrorHandler {
  public:
    explicit Reporter(const String &where) : _prefix(where + ": ") {}

  private:
    void print(Level level, const String &text) override;

    String _prefix;
};

inline std::string_view view(const String &text) {
    return {text.data(), static_cast<size_t>(text.length())};
}
inline String to_string(std::string_view text) {
    return {text.begin(), text.end()};
}

/// The keys of a map from names, as candidates for a suggestion.
template <typename Map>
std::vector<String> names_in(const Map &map) {
    std::vector<String> names;
    names.reserve(map.size());
    for (const auto &entry : map)
        names.push_back(entry.first);
    return names;
}

} // namespace runner

/// Formats the arguments of a printf-like function. It is a macro because `va_start` must be called
/// in that function itself.
#define RUNNER_FORMAT(last_parameter)                                                              \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, last_parameter);                                                       \
        const String formatted = runner::format(last_parameter, arguments);                        \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })
