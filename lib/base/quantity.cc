#include "base/quantity.hh"

#include <algorithm>
#include <string>

#include "base/text_file.hh"

namespace weir::base {

std::optional<uint64_t> parse_quantity(std::string_view text,
                                       std::initializer_list<QuantityUnit> units) {
    const size_t digits_end = std::min(text.find_first_not_of("0123456789."), text.size());
    std::string digits(text.substr(0, digits_end));
    __uint128_t divisor = 1;
    if (const size_t point = digits.find('.'); point != std::string::npos) {
        digits.erase(point, 1);
        for (size_t i = point; i < digits.size() && divisor <= UINT64_MAX; ++i)
            divisor *= 10;
    }
    const std::optional<uint64_t> number = number_in<uint64_t>(digits);
    const std::string name = lower_case(trimmed(text.substr(digits_end)));
    const auto *unit = std::find_if(units.begin(), units.end(),
                                    [&](const QuantityUnit &known) { return known.name == name; });
    if (!number || unit == units.end() || divisor > UINT64_MAX)
        return std::nullopt;
    const __uint128_t product = __uint128_t{*number} * unit->factor;
    if (product % divisor != 0 || product / divisor > UINT64_MAX)
        return std::nullopt;
    return product / divisor;
}

std::optional<uint64_t> parse_size(std::string_view text) {
    constexpr uint64_t k = 1024, m = k * k, g = m * k, t = g * k;
    return parse_quantity(text, {{"", 1},
                                 {"b", 1},
                                 {"k", k},
                                 {"kb", k},
                                 {"kib", k},
                                 {"m", m},
                                 {"mb", m},
                                 {"mib", m},
                                 {"g", g},
                                 {"gb", g},
                                 {"gib", g},
                                 {"t", t},
                                 {"tb", t},
                                 {"tib", t}});
}

} // namespace weir::base
