// IP addresses and prefixes, as numbers and as text.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/interval_set.hh"
#include "weir/bytes.hh"

namespace weir::base {

/// An address as a number. IPv4 has 32 bits, and sorts before all of IPv6.
struct IpNumber {
    __uint128_t bits;
    uint8_t ip_version;

    /// `address` has 4 or 16 bytes.
    explicit IpNumber(Bytes address)
        : bits(address.size == 4 ? address.be32(0)
                                 : __uint128_t{__builtin_bswap64(address.load<uint64_t>(0))} << 64 |
                                       __builtin_bswap64(address.load<uint64_t>(8))),
          ip_version(address.size == 4 ? 4 : 6) {}
    /// For an address as a flow's key holds it.
    IpNumber(const std::array<uint8_t, 16> &address, uint8_t version)
        : IpNumber(Bytes{address.data(), version == 4 ? 4U : 16U}) {}

    unsigned width() const { return ip_version == 4 ? 32 : 128; }
    bool operator<(const IpNumber &other) const {
        return ip_version != other.ip_version ? ip_version < other.ip_version : bits < other.bits;
    }
};

/// An address, and how many of its first bits name a network.
struct IpPrefix {
    IpNumber address;
    /// Empty if what follows the slash is not a number from 0 to the address's width.
    std::optional<unsigned> length;

    /// The network's first and last address. It throws if there is no `length`.
    Interval<IpNumber> range() const;
    /// Whether the address has bits set beyond the length, as 10.0.0.1/8 has.
    bool has_host_bits() const { return range().low < address; }
};

/// Empty unless all of `text` is an address of either version.
std::optional<IpNumber> parse_ip_address(std::string_view text);
/// Reads `ADDRESS/LENGTH`, or an address alone, which has its full length. It is empty if the
/// address is wrong. Each caller words its own refusals, and decides whether host bits are one.
std::optional<IpPrefix> parse_ip_prefix(std::string_view text);

/// The room that `write_address` needs.
constexpr size_t max_address_text = 46;
/// Writes 4 bytes in dotted decimal, or 16 in the short form of IPv6, and returns the text's end.
char *write_address(char *to, Bytes address);
/// The same as a string, which is empty for any other number of bytes.
std::string address_text(Bytes address);

} // namespace weir::base
