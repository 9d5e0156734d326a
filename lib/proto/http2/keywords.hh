// The rule keywords that test HTTP/2's frames.
#pragma once

#include <vector>

#include "weir/rule_keyword.hh"

namespace weir::proto {

std::vector<TestSpec> http2_tests();

} // namespace weir::proto
