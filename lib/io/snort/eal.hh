// DPDK's environment, in the graph's process.
#pragma once

namespace weir::io::snort {

/// Does nothing under `click --dpdk`. Elsewhere it starts the EAL once, with no device, huge page
/// or file, and leaves the calling thread's cores and signals as they were. Throws on failure.
void ensure_eal();

} // namespace weir::io::snort
