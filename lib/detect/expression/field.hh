// The fields that an expression can name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ip_address.hh"
#include "weir/event.hh"

namespace weir::detect::expression {

enum class Type : uint8_t {
    number,
    duration,
    flag,
    choice, ///< one of a list of names
    address,
    text
};

/// What `Field::key` gives for an event that lacks the field.
constexpr uint64_t absent = UINT64_MAX;

/// Keeps the order of addresses: all of IPv4, and the first 62 bits of IPv6.
inline uint64_t key_of(const IpNumber &address) {
    return static_cast<uint64_t>(address.ip_version == 4 ? address.bits
                                                         : address.bits >> 66 | uint64_t{1} << 62);
}

using Names = std::vector<std::pair<std::string_view, uint64_t>>;

struct Field {
    std::string_view name;
    Type type;
    /// The value; for an address, its `key_of`. It is also the key of a `Guard`.
    uint64_t (*key)(const Event &);
    uint64_t max = absent - 1;
    Names names = {};   ///< for some or all of its values
    EventSet only = {}; ///< the built-in events that can have it; empty for all
    const Address &(*address)(const Event &) = nullptr;
};

const std::vector<Field> &all_fields();
/// Null if there is none.
const Field *field_named(std::string_view name);

/// "a number", "an address" and so on.
std::string_view name_of(Type type);

} // namespace weir::detect::expression
