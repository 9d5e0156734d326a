#include "apps/middlebox/value_set.hh"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <stdexcept>

#include "base/text_file.hh"

namespace weir::apps::middlebox {
namespace {

Value parse_address(std::string_view word) {
    const bool is_ipv6 = word.find(':') != std::string_view::npos;
    std::array<uint8_t, 16> bytes{};
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(word).c_str(), bytes.data()) != 1)
        throw std::invalid_argument(fmt::format("{:?} is not an IP address", word));
    return value_of({bytes.data(), is_ipv6 ? bytes.size() : 4});
}

uint64_t low_bits(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1;
}

Span parse_prefix(std::string_view word, size_t slash) {
    const Value low = parse_address(word.substr(0, slash));
    const int width = low[0] == 4 ? 32 : 128;
    const std::optional<uint8_t> length = number_in<uint8_t>(word.substr(slash + 1));
    if (!length || *length > width)
        throw std::invalid_argument(
            fmt::format("{:?} needs a prefix length from 0 to {}", word, width));
    const uint64_t upper = low_bits(width - *length - 64);
    const uint64_t lower = low_bits(width - *length);
    if ((low[1] & upper) != 0 || (low[2] & lower) != 0)
        throw std::invalid_argument(fmt::format(
            "{:?} has bits set beyond its prefix; write the network, or the host alone", word));
    return {low, {low[0], low[1] | upper, low[2] | lower}};
}

} // namespace

ValueSet::ValueSet(std::vector<Span> spans) {
    std::sort(spans.begin(), spans.end(),
              [](const Span &a, const Span &b) { return a.low < b.low; });
    for (const Span &span : spans) {
        if (_spans.empty() || _spans.back().high < span.low)
            _spans.push_back(span);
        else
            _spans.back().high = std::max(_spans.back().high, span.high);
    }
}

bool ValueSet::contains(const Value &value) const {
    const auto span = std::partition_point(_spans.begin(), _spans.end(),
                                           [&](const Span &each) { return each.high < value; });
    return span != _spans.end() && span->low <= value;
}

std::vector<std::string_view> words_in(std::string_view text) {
    constexpr std::string_view separators = " \t\r\n,";
    std::vector<std::string_view> words;
    for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
        words.push_back(text.substr(at, text.find_first_of(separators, at) - at));
        at += words.back().size();
    }
    return words;
}

Span parse_addresses(std::string_view word) {
    if (const size_t slash = word.find('/'); slash != std::string_view::npos)
        return parse_prefix(word, slash);
    const size_t dash = word.find('-');
    const Value low = parse_address(word.substr(0, dash));
    const Value high = dash == std::string_view::npos ? low : parse_address(word.substr(dash + 1));
    if (low[0] != high[0] || high < low)
        throw std::invalid_argument(
            fmt::format("the range {:?} must go upwards, within one IP version", word));
    return {low, high};
}

Span parse_ports(std::string_view word) {
    const size_t dash = word.find('-');
    const auto low = number_in<uint16_t>(word.substr(0, dash));
    const auto high =
        dash == std::string_view::npos ? low : number_in<uint16_t>(word.substr(dash + 1));
    if (!low || !high || *high < *low)
        throw std::invalid_argument(
            fmt::format("{:?} is not a port up to 65535, or a range such as 8000-8080", word));
    return {value_of(*low), value_of(*high)};
}

Networks::Networks(std::string_view text) {
    std::vector<Span> included;
    std::vector<Span> excluded;
    for (std::string_view word : words_in(text)) {
        std::vector<Span> &list = skip_prefix(word, "!") ? excluded : included;
        list.push_back(parse_addresses(word));
    }
    if (included.empty())
        throw std::invalid_argument("name at least one network, such as 192.168.1.0/24");
    _included = ValueSet(std::move(included));
    _excluded = ValueSet(std::move(excluded));
}

} // namespace weir::apps::middlebox
