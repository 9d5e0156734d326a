// Sets of addresses, ports or protocols, as sorted ranges.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "weir/bytes.hh"

namespace weir::apps::middlebox {

/// An IP version and 128 bits, or a plain number. No IPv6 address equals an IPv4 one.
using Value = std::array<uint64_t, 3>;

inline Value value_of(uint64_t number) {
    return {0, 0, number};
}
/// Of 4 or 16 bytes.
inline Value value_of(Bytes address) {
    if (address.size == 4)
        return {4, 0, address.be32(0)};
    return {6, __builtin_bswap64(address.load<uint64_t>(0)),
            __builtin_bswap64(address.load<uint64_t>(8))};
}

struct Span {
    Value low;
    Value high; ///< inclusive
};

class ValueSet {
  public:
    ValueSet() = default;
    /// Takes spans in any order, overlapping or not.
    explicit ValueSet(std::vector<Span> spans);

    bool empty() const { return _spans.empty(); }
    bool contains(const Value &value) const;
    const std::vector<Span> &spans() const { return _spans; }

  private:
    std::vector<Span> _spans; ///< sorted and disjoint
};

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
        return _included.contains(value) && !_excluded.contains(value);
    }

  private:
    ValueSet _included;
    ValueSet _excluded;
};

} // namespace weir::apps::middlebox
