// The addresses, ports and protocols that the firewall and NAT are given.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/ip_address.hh"

namespace weir::apps::middlebox {

/// An IP version and 128 bits, or a plain number. No IPv6 address equals an IPv4 one.
using Value = std::array<uint64_t, 3>;

inline Value value_of(uint64_t number) {
    return {0, 0, number};
}
inline Value value_of(const IpNumber &address) {
    return {address.ip_version, static_cast<uint64_t>(address.bits >> 64),
            static_cast<uint64_t>(address.bits)};
}
/// Of 4 or 16 bytes.
inline Value value_of(Bytes address) {
    return value_of(IpNumber(address));
}

using Span = Interval<Value>;
using ValueSet = IntervalSet<Value>;

/// Splits at white space and commas.
std::vector<std::string_view> words_in(std::string_view text);

/// `ADDRESS`, `ADDRESS/LENGTH` or `FIRST-LAST`. Throws `std::invalid_argument`.
Span parse_addresses(std::string_view word);
/// `PORT` or `FIRST-LAST`. Throws `std::invalid_argument`.
Span parse_ports(std::string_view word);

/// Networks, less those that are written with `!` in front.
class Networks {
  public:
    Networks() = default;
    /// Throws `std::invalid_argument`.
    explicit Networks(std::string_view text);

    bool contains(Bytes address) const {
        const Value value = value_of(address);
        return _included.has(value) && !_excluded.has(value);
    }

  private:
    ValueSet _included;
    ValueSet _excluded;
};

} // namespace weir::apps::middlebox
