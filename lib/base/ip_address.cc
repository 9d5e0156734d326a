#include "base/ip_address.hh"

#include <arpa/inet.h>
#include <fmt/compile.h>

#include <cstring>

#include "base/text_file.hh"

namespace weir::base {

static_assert(max_address_text >= INET6_ADDRSTRLEN);

Interval<IpNumber> IpPrefix::range() const {
    const unsigned free_bits = address.width() - length.value();
    const __uint128_t host_mask = free_bits == 0 ? 0 : ~__uint128_t{0} >> (128 - free_bits);
    Interval<IpNumber> ends{address, address};
    ends.low.bits &= ~host_mask;
    ends.high.bits |= host_mask;
    return ends;
}

std::optional<IpNumber> parse_ip_address(std::string_view text) {
    const bool is_ipv6 = text.find(':') != std::string_view::npos;
    std::array<uint8_t, 16> bytes{};
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1)
        return std::nullopt;
    return IpNumber(bytes, is_ipv6 ? 6 : 4);
}

std::optional<IpPrefix> parse_ip_prefix(std::string_view text) {
    const size_t slash = text.find('/');
    const std::optional<IpNumber> address = parse_ip_address(trimmed(text.substr(0, slash)));
    if (!address)
        return std::nullopt;
    if (slash == std::string_view::npos)
        return IpPrefix{*address, address->width()};
    const std::optional<unsigned> length = number_in<unsigned>(text.substr(slash + 1));
    return IpPrefix{*address, length <= address->width() ? length : std::nullopt};
}

char *write_address(char *to, Bytes address) {
    if (address.size == 4) // `inet_ntop` would go through `sprintf`
        return fmt::format_to(to, FMT_COMPILE("{}.{}.{}.{}"), address[0], address[1], address[2],
                              address[3]);
    inet_ntop(AF_INET6, address.data, to, max_address_text);
    return to + std::strlen(to);
}

std::string address_text(Bytes address) {
    if (address.size != sizeof(in_addr) && address.size != sizeof(in6_addr))
        return {};
    std::array<char, max_address_text> text;
    return {text.data(), write_address(text.data(), address)};
}

} // namespace weir::base
