// Finds one content.
#pragma once

#include "detect/rules/step.hh"
#include "weir/bytes.hh"

namespace weir::detect::rules {

/// Returns the offset of the content's first occurrence in `bytes`, or -1. The cost is subtracted
/// from `work`, and the search gives up when `work` falls below zero.
int64_t find(const Content &content, Bytes bytes, int64_t &work);

} // namespace weir::detect::rules
