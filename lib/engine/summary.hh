// The line that ends a run.
#pragma once

#include <string>
#include <string_view>

#include "weir/engine.hh"

namespace weir {

/// "1 packet", or "2 packets".
std::string counted(uint64_t count, std::string_view noun);

/// Such as "12 packets, 2 flows, 11 stream bytes, 1 packet skipped (not_ip 1)".
std::string summary_of(const Counters &counters);

} // namespace weir
