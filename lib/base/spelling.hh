// Finds what a misspelt name was meant to be.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

/// The candidate that `name` most resembles, whatever the letter case; empty if none is close.
std::string_view nearest(std::string_view name, const std::vector<std::string_view> &candidates);

/// "; did you mean 'x'?", or nothing.
std::string suggestion(std::string_view name, const std::vector<std::string_view> &candidates);

} // namespace weir::base
