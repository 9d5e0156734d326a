// The line that ends a run.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "weir/engine.hh"

namespace weir::engine {

/// "1 packet", or "2 packets".
std::string counted(uint64_t count, std::string_view noun);

/// Such as "12 packets, 2 flows, 11 stream bytes, 1 packet skipped (not_ip 1)".
std::string summary_of(const Counters &counters);

/// One line that gives the number and the usual name of each link type.
std::string describe_unknown_links(const std::set<uint16_t> &links, uint64_t packets);

} // namespace weir::engine
