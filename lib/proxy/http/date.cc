#include "proxy/http/date.hh"

#include <array>
#include <ctime>
#include <string>
#include <utility>

#include "base/ascii.hh"

namespace weir::proxy {
namespace {

constexpr const char *date_formats[] = {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT",
                                        "%a %b %e %H:%M:%S %Y"};
using DateText = std::array<char, 48>;

} // namespace

std::string_view http_date(Time time) {
    thread_local time_t written = -1;
    thread_local DateText text;
    if (const time_t seconds = time / second; std::exchange(written, seconds) != seconds) {
        tm parts{};
        strftime(text.data(), text.size(), date_formats[0], gmtime_r(&seconds, &parts));
    }
    return text.data();
}

std::optional<int64_t> parse_http_date(std::string_view text) {
    const std::string terminated(text);
    for (const char *format : date_formats) {
        // strptime forgives much, so a date counts only if it is written as it would be printed.
        tm parts{};
        DateText printed{};
        if (strptime(terminated.c_str(), format, &parts) &&
            strftime(printed.data(), printed.size(), format, &parts) != 0 &&
            ascii::same(printed.data(), text))
            return timegm(&parts);
    }
    return std::nullopt;
}

} // namespace weir::proxy
