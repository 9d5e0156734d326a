// The parsers of single arguments.
#include <click/args.hh>
#include <click/router.hh>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <pwd.h>
#include "diagnostics.hh"
#include "language/quoting.hh"

using runner::quoted;

namespace {

bool expected(const char *what, const String &text, const ArgContext &args) {
    args.error("expected %s, not %s", what, quoted(text).c_str());
    return false;
}

/// Removes each `_` that stands between two digits.
std::string without_separators(std::string_view text) {
    const auto is_digit = [](unsigned char byte) { return isxdigit(byte); };
    std::string digits;
    for (size_t i = 0; i < text.size(); ++i)
        if (text[i] != '_' || i == 0 || i + 1 == text.size() || !is_digit(text[i - 1]) ||
            !is_digit(text[i + 1]))
            digits += text[i];
    return digits;
}

bool remove_prefix(std::string_view &text, std::string_view prefix) {
    const bool found = text.substr(0, prefix.size()) == prefix;
    text.remove_prefix(found ? prefix.size() : 0);
    return found;
}

/// A `long double` holds any span that `Timestamp` does to the nanosecond.
bool parse_seconds(const String &text, long double &seconds) {
    static constexpr std::pair<std::string_view, long double> units[] = {
        {"", 1},       {"s", 1},        {"sec", 1},    {"ms", 1e-3L},   {"msec", 1e-3L},
        {"us", 1e-6L}, {"usec", 1e-6L}, {"ns", 1e-9L}, {"nsec", 1e-9L}, {"m", 60},
        {"min", 60},   {"h", 3600},     {"hr", 3600},  {"d", 86400},    {"day", 86400},
    };
    std::string_view written = runner::view(text);
    remove_prefix(written, "+");
    const std::string number = without_separators(written);
    const char *end = number.data() + number.size();
    const auto [number_end, error] = std::from_chars(number.data(), end, seconds);
    const std::string unit(std::find_if_not(number_end, end, runner::is_space), end);
    for (const auto &[name, length] : units)
        if (error == std::errc() && unit == name) {
            seconds *= length;
            return std::isfinite(seconds);
        }
    return false;
}

String home_of(const String &user) {
    if (!user)
        return getenv("HOME");
    const passwd *entry = getpwnam(user.c_str());
    return entry ? entry->pw_dir : "";
}

} // namespace

bool IntArg::parse_within(const String &text, Wide low, Wide high, Wide &result,
                          const ArgContext &args) const {
    std::string_view rest = runner::view(text);
    const bool negative = remove_prefix(rest, "-");
    if (!negative)
        remove_prefix(rest, "+");
    int base = rest.substr(0, 1) == "0" ? 8 : 10;
    if (remove_prefix(rest, "0x") || remove_prefix(rest, "0X"))
        base = 16;
    else if (remove_prefix(rest, "0b") || remove_prefix(rest, "0B"))
        base = 2;

    const std::string digits = without_separators(rest);
    const char *end = digits.data() + digits.size();
    uint64_t magnitude = 0;
    const auto [stop, error] = std::from_chars(digits.data(), end, magnitude, base);
    if (error == std::errc::invalid_argument || stop != end)
        return expected("a whole number", text, args);

    low = std::max(low, _low);
    high = std::min(high, _high);
    result = negative ? -Wide{magnitude} : Wide{magnitude};
    if (error == std::errc() && result >= low && result <= high)
        return true;
    const String range = "a number from " + String(static_cast<int64_t>(low)) + " to " +
                         String(static_cast<uint64_t>(high));
    return expected(range.c_str(), text, args);
}

bool DoubleArg::parse(const String &text, double &result, const ArgContext &args) {
    char *end = nullptr;
    errno = 0;
    const double value = strtod(text.c_str(), &end);
    if (!text || runner::is_space(text[0]) || end != text.end() || errno == ERANGE)
        return expected("a number", text, args);
    result = value;
    return true;
}

bool BoolArg::parse(const String &text, bool &result, const ArgContext &args) {
    static constexpr const char *words[][2] = {
        {"false", "true"}, {"no", "yes"}, {"0", "1"}, {"f", "t"}, {"n", "y"}};
    for (const auto &[no, yes] : words)
        if (text == no || text == yes) {
            result = text == yes;
            return true;
        }
    return expected("true or false", text, args);
}

bool cp_time(const String &text, Timestamp *result, bool allow_negative) {
    long double seconds = 0;
    if (!parse_seconds(text, seconds) || (std::signbit(seconds) && !allow_negative) ||
        std::abs(seconds) > INT32_MAX)
        return false;
    *result = Timestamp::make_nsec(llroundl(seconds * int{Timestamp::nsec_per_sec}));
    return true;
}

bool SecondsArg::parse(const String &text, double &result, const ArgContext &args) {
    long double seconds = 0;
    if (!parse_seconds(text, seconds))
        return expected("a time such as 1.5s", text, args);
    result = static_cast<double>(seconds * powl(10, _digits));
    return true;
}

bool SecondsArg::parse(const String &text, uint32_t &result, const ArgContext &args) {
    double value = 0;
    if (!parse(text, value, args))
        return false;
    if (value < 0 || std::round(value) > UINT32_MAX)
        return expected("a time within range", text, args);
    result = static_cast<uint32_t>(std::round(value));
    return true;
}

bool StringArg::parse(const String &text, String &result, const ArgContext &args) {
    for (const char *at = text.begin(); at < text.end(); at = runner::skip_unit(at, text.end()))
        if (runner::is_space(*at))
            return expected("one word or a string in double quotes", text, args);
    if (text)
        result = cp_unquote(text);
    return !text.empty();
}

bool WordArg::parse(const String &text, String &result, const ArgContext &args) {
    const auto is_plain = [](unsigned char byte) {
        return isgraph(byte) && !strchr("\"'\\,", byte);
    };
    String word;
    if (!StringArg::parse(text, word) || !word || !std::all_of(word.begin(), word.end(), is_plain))
        return expected("one word", text, args);
    result = word;
    return true;
}

bool FilenameArg::parse(const String &text, String &result, const ArgContext &args) {
    String name;
    if (!StringArg::parse(text, name, args))
        return false;
    if (!name) {
        args.error("the file name is empty");
        return false;
    }
    if (name[0] == '~') {
        const char *slash = std::find(name.begin(), name.end(), '/');
        if (const String home = home_of(String(name.begin() + 1, slash)))
            name = home + String(slash, name.end());
    }
    result = String();
    for (const char byte : name)
        if (byte != '/' || !result || result.back() != '/')
            result += byte;
    return true;
}

bool ElementArg::parse(const String &text, Element *&result, const ArgContext &args) {
    result = args.context()->router()->find(text, args.context(), args.errh());
    return result;
}

Element *cp_element(const String &text, const Element *context, ErrorHandler *errh, const char *) {
    String name;
    return context->router()->find(StringArg::parse(text, name) ? name : text, context, errh);
}
