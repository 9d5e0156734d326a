#include "apps/middlebox/value_set.hh"

#include <fmt/format.h>
#include <stdexcept>

#include "base/text_file.hh"

namespace weir::apps::middlebox {
namespace {

[[noreturn]] void refuse_address(std::string_view word) {
    throw std::invalid_argument(fmt::format("{:?} is not an IP address", word));
}

Value parse_address(std::string_view word) {
    const std::optional<IpNumber> address = parse_ip_address(word);
    if (!address)
        refuse_address(word);
    return value_of(*address);
}

Span parse_prefix(std::string_view word, size_t slash) {
    const std::optional<IpPrefix> prefix = parse_ip_prefix(word);
    if (!prefix)
        refuse_address(word.substr(0, slash));
    if (!prefix->length)
        throw std::invalid_argument(
            fmt::format("{:?} needs a prefix length from 0 to {}", word, prefix->address.width()));
    if (prefix->has_host_bits())
        throw std::invalid_argument(fmt::format(
            "{:?} has bits set beyond its prefix; write the network, or the host alone", word));
    const auto [low, high] = prefix->range();
    return {value_of(low), value_of(high)};
}

} // namespace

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
