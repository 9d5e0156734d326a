// A short wait for another thread.
#pragma once

#include <chrono>

#include "weir/namespaces.hh"

namespace weir::base {

/// Polls `ready` for about as long as a sleep and a wake-up would take. Returns its last result.
template <typename Ready>
bool spin_until(Ready &&ready) {
    using Clock = std::chrono::steady_clock;
    if (ready())
        return true;
    for (const auto end = Clock::now() + std::chrono::microseconds(100); Clock::now() < end;)
        if (ready())
            return true;
    return false;
}

} // namespace weir::base
