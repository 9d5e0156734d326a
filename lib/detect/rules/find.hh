// Finds one content.
#pragma once

#include "detect/rules/step.hh"
#include "weir/bytes.hh"

namespace weir::detect::rules {

/// Where it first starts in `bytes`, or -1. The cost is taken from `work`, and the search gives up
/// when that falls below zero.
int64_t find(const Content &content, Bytes bytes, int64_t &work);

} // namespace weir::detect::rules
