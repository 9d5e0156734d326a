// Threads for work that would hold up a proxy thread's other connections.
#pragma once

#include <functional>

namespace weir::proxy {

/// At most this many jobs wait for one of the workers, of which there is one for each core.
constexpr size_t max_waiting_jobs = 4096;

/// The job must not throw. Throws `std::runtime_error` if too many are waiting.
void run_on_worker(std::function<void()> job);

} // namespace weir::proxy
