#include "apps/assets/fingerprint.hh"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text_file.hh"
#include "weir/tcp.hh"

namespace weir::apps::assets {
namespace {

enum Option : uint8_t { eol, nop, mss_option, window_scale };
constexpr std::pair<uint8_t, std::string_view> option_names[] = {
    {eol, "eol"}, {nop, "nop"}, {mss_option, "mss"}, {window_scale, "ws"},
    {4, "sack"},  {8, "ts"},    {30, "mptcp"},       {34, "tfo"}};
constexpr std::string_view no_options = "none";

void append_option(std::string &list, uint8_t kind) {
    if (!list.empty())
        list += ',';
    for (const auto &[known, name] : option_names)
        if (known == kind) {
            list += name;
            return;
        }
    list += std::to_string(kind);
}

unsigned initial_ttl(unsigned seen) {
    for (const unsigned usual : {32, 64, 128})
        if (seen <= usual)
            return usual;
    return 255;
}

unsigned number_up_to(unsigned most, std::string_view name, std::string_view value) {
    const auto number = number_in<unsigned>(value);
    if (!number || *number > most)
        throw std::invalid_argument(
            fmt::format("{} must be a number from 0 to {}, not {:?}", name, most, value));
    return *number;
}

uint8_t option_named(std::string_view word) {
    for (const auto &[kind, name] : option_names)
        if (name == word)
            return kind;
    if (const auto kind = number_in<uint8_t>(word))
        return *kind;
    throw std::invalid_argument(fmt::format(
        "unknown TCP option {:?}; write mss, sack, ts, nop, ws, eol, tfo, mptcp or a number",
        word));
}

std::string option_list(std::string_view words) {
    if (words == no_options)
        return std::string(words);
    std::string list;
    do {
        const std::string_view word = words.substr(0, words.find(','));
        append_option(list, option_named(trimmed(word)));
        words.remove_prefix(word.size());
    } while (skip_prefix(words, ","));
    return list;
}

} // namespace

Fingerprint::Fingerprint(const Packet &packet)
    : ttl(initial_ttl(packet.ip[packet.key.ip_version == 4 ? 8 : 7])),
      df(packet.key.ip_version == 6 || (packet.ip[6] & 0x40) != 0),
      window(TcpHeader{packet.transport}.window()) {
    for (Bytes rest = packet.transport.after(20); !rest.empty();) {
        const uint8_t kind = rest[0];
        append_option(options, kind);
        if (kind == nop) {
            rest = rest.after(1);
            continue;
        }
        if (kind == eol || rest.size < 2 || rest[1] < 2 || rest[1] > rest.size)
            break;
        if (kind == mss_option && rest[1] == 4)
            mss = rest.be16(2);
        if (kind == window_scale && rest[1] == 3)
            scale = rest[2];
        rest = rest.after(rest[1]);
    }
    if (options.empty())
        options = no_options;
}

std::string Fingerprint::text() const {
    const bool in_segments = mss != 0 && window != 0 && window % mss == 0;
    return fmt::format("ttl={} df={:d} window={}{}{} options={}", ttl, df,
                       in_segments ? "mss*" : "", in_segments ? window / mss : window,
                       scale ? fmt::format(" scale={}", *scale) : "", options);
}

bool FingerprintPattern::set(std::string_view name, std::string_view text) {
    const std::string lower = lower_case(text);
    std::string_view value = lower;
    if (name == "ttl") {
        _ttl = number_in<unsigned>(value);
        if (!_ttl || *_ttl != initial_ttl(*_ttl))
            throw std::invalid_argument("ttl is the initial one: 32, 64, 128 or 255");
    } else if (name == "df") {
        _df = number_up_to(1, name, value);
    } else if (name == "window") {
        auto &test = skip_prefix(value, "mss*") ? _segments : _window;
        test = number_up_to(UINT16_MAX, name, value);
    } else if (name == "mss") {
        _mss = number_up_to(UINT16_MAX, name, value);
    } else if (name == "scale") {
        _scale = number_up_to(UINT8_MAX, name, value);
    } else if (name == "options") {
        _options = option_list(value);
    } else {
        return false;
    }
    return true;
}

bool FingerprintPattern::matches(const Fingerprint &seen) const {
    const auto allows = [](const auto &wanted, const auto &value) {
        return !wanted || wanted == value;
    };
    return allows(_ttl, seen.ttl) && allows(_df, unsigned{seen.df}) &&
           allows(_window, seen.window) && allows(_mss, seen.mss) && allows(_scale, seen.scale) &&
           (!_segments || *_segments * seen.mss == seen.window) && allows(_options, seen.options);
}

} // namespace weir::apps::assets
