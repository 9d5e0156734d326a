// How an engine learns how much memory its process takes.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "weir/namespaces.hh"

namespace weir::base {

/// The engines of a process share one, and call it from their own threads.
class MemoryGauge {
  public:
    virtual ~MemoryGauge() = default;

    virtual uint64_t resident() = 0;
    /// Gives freed memory back to the system.
    virtual void trim() = 0;

    /// The bytes that all engines of the process could free without ending a flow.
    std::atomic<uint64_t> buffered = 0;
    /// How often an engine has asked the other engines to free their buffers.
    std::atomic<uint64_t> reclaim_requests = 0;
    /// The resident set when the process's first engine was made. It is measured only once, since a
    /// later engine may start while the one that it replaces still holds memory.
    std::atomic<uint64_t> baseline = 0;
};

/// This process's resident set. It opens what it needs at once, and throws if it cannot.
std::shared_ptr<MemoryGauge> process_gauge();

} // namespace weir::base
