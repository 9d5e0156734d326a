#include "apps/report/html.hh"

#include <fmt/chrono.h>

#include "output/line.hh"

namespace weir::apps::report {

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char byte : output::valid_utf8(text)) {
        if (std::string_view("<>&\"'").find(byte) != std::string_view::npos)
            safe += fmt::format("&#{};", int{byte});
        else if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7f')
            safe += "\uFFFD";
        else
            safe += byte;
    }
    return safe;
}

std::string grouped(uint64_t number) {
    return fmt::format("{}", fmt::group_digits(number));
}

std::string date_of(Time time, bool exact) {
    const std::string date = fmt::format("{:%F %T}", fmt::gmtime(time / second));
    return exact ? fmt::format("{}.{:03}", date, time % second / millisecond) : date;
}

} // namespace weir::apps::report
