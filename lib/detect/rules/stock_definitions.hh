// The variables and classes that a rule set may use without defining them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

/// The value in the dialect's stock configuration, which may name other variables.
std::optional<std::string_view> stock_variable(std::string_view name, Dialect dialect);
std::vector<std::string_view> stock_variable_names(Dialect dialect);

struct StockClass {
    std::string_view name;
    uint32_t priority;
    std::string_view category; ///< as EVE's readers know it
};
const std::vector<StockClass> &stock_classes();

} // namespace weir::detect::rules
