#include "proto/http2/keywords.hh"

#include <fmt/format.h>

#include <stdexcept>

#include "proto/http2/fields.hh"
#include "proto/http2/names.hh"

namespace weir::proto {
namespace {

using SideTest = std::function<bool(const Http2Side &)>;

/// `parse` makes a test of what the event's sender has sent in the transaction.
TestSpec frames_test(std::string_view name, std::string_view meaning, std::string_view example,
                     std::function<SideTest(std::string_view)> parse) {
    return {{{name}, {http2_event::client_frames, http2_event::server_frames}},
            meaning,
            example,
            [parse = std::move(parse)](std::string_view argument, Dialect) {
                return [test = parse(ascii::trim(argument))](const Transaction &transaction) {
                    const auto &http2 = static_cast<const Http2Detail &>(transaction);
                    return test(http2.exchange->sides[http2.sender]);
                };
            }};
}

/// The number of a name in any letter case, with or without its underscores.
template <size_t Count>
uint32_t number_named(std::string_view wanted, const std::string_view (&names)[Count]) {
    for (uint32_t number = 0; number < Count; ++number)
        if (ascii::same(joined_words(names[number]), joined_words(wanted)))
            return number;
    throw std::invalid_argument(
        fmt::format("'{}' is not one of {}", wanted, fmt::join(names, ", ")));
}

template <size_t Count>
uint32_t number_or_named(std::string_view text, const std::string_view (&names)[Count],
                         uint64_t highest) {
    if (text.empty() || !ascii::is_digit(text.front()))
        return number_named(text, names);
    const Comparison given = Comparison::parse(text, highest);
    if (given.low != given.high)
        throw std::invalid_argument(fmt::format("'{}' is not one number", text));
    return given.low;
}

SideTest any_number(Http2Numbers Http2Side::*numbers, Comparison wanted) {
    return [numbers, wanted](const Http2Side &side) {
        const std::vector<uint32_t> &values = (side.*numbers).values();
        return std::any_of(values.begin(), values.end(),
                           [&](uint32_t value) { return wanted.accepts(value); });
    };
}

auto comparison_with(Http2Numbers Http2Side::*numbers, uint64_t highest) {
    return [numbers, highest](std::string_view argument) {
        return any_number(numbers, Comparison::parse(argument, highest));
    };
}

SideTest parse_frame_type(std::string_view argument) {
    const uint32_t type = number_or_named(argument, http2_frame_names, UINT8_MAX);
    return [type](const Http2Side &side) { return side.frame_types.test(type); };
}

SideTest parse_error_code(std::string_view argument) {
    const uint32_t code = number_or_named(argument, http2_error_names, UINT32_MAX);
    return any_number(&Http2Side::error_codes, {code, code});
}

SideTest parse_setting(std::string_view argument) {
    const uint32_t id = 1 + number_named(ascii::take(argument, argument.find_first_of(" <>=!")),
                                         http2_setting_names);
    argument = ascii::trim_front(argument);
    ascii::take(argument, argument.substr(0, 1) == "=");
    const Comparison wanted =
        argument.empty() ? Comparison() : Comparison::parse(ascii::trim(argument), UINT32_MAX);
    return [id, wanted](const Http2Side &side) {
        return std::any_of(side.settings.begin(), side.settings.end(), [&](Http2Setting setting) {
            return setting.id == id && wanted.accepts(setting.value);
        });
    };
}

} // namespace

std::vector<TestSpec> http2_tests() {
    return {
        frames_test("http2.frametype", "The sender has sent a frame of this type.", "GOAWAY",
                    parse_frame_type),
        frames_test("http2.errorcode", "A GOAWAY or RST_STREAM frame has this error code.",
                    "NO_ERROR", parse_error_code),
        frames_test(
            "http2.priority",
            "Compares the weight in a PRIORITY or HEADERS frame, as a number from 0 to 255.",
            ">100", comparison_with(&Http2Side::priorities, UINT8_MAX)),
        frames_test("http2.window", "Compares the increment in a WINDOW_UPDATE frame.", "<100000",
                    comparison_with(&Http2Side::windows, UINT32_MAX)),
        frames_test("http2.size_update", "Compares a new size of HPACK's dynamic table.", ">4096",
                    comparison_with(&Http2Side::table_sizes, UINT64_MAX)),
        frames_test("http2.settings",
                    "A SETTINGS frame has this setting. A comparison of its value may follow.",
                    "SETTINGS_ENABLE_PUSH=0", parse_setting),
    };
}

} // namespace weir::proto
