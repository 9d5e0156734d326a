// The line that ends a run.
#pragma once

#include <string>

#include "weir/engine.hh"

namespace weir {

/// Such as "12 packets, 2 flows, 11 stream bytes; 1 skipped; not_ip 1".
std::string summary_of(const Counters &counters);

} // namespace weir
