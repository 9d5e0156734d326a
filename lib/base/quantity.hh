// Numbers with a unit, as users write them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "weir/namespaces.hh"

namespace weir::base {

struct QuantityUnit {
    std::string_view name; ///< in lower case
    uint64_t factor;
};

/// A decimal number times one of `units`, in any letter case. The result is exact: it is empty if
/// a fraction does not come out whole, or if the product does not fit.
std::optional<uint64_t> parse_quantity(std::string_view text,
                                       std::initializer_list<QuantityUnit> units);

/// A number of bytes: `1000`, `64K`, `1.5MB` or `2 GiB`. Units are powers of 1,024.
std::optional<uint64_t> parse_size(std::string_view text);

} // namespace weir::base
