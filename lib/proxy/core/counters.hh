// What one proxy thread counts. Any thread may read it without stopping that one.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace weir::proxy {

/// `counter_names` says what each one means.
enum class Count : uint8_t {
    connections,
    requests,
    replies_2xx,
    replies_3xx,
    replies_4xx,
    replies_5xx,
    cut_exchanges,
    not_allowed,
    failed_handshakes,
    malformed,
    heads_too_large,
    head_timeouts,
    stall_timeouts,
    idle_timeouts,
    pipeline_pauses,
    refused_streams,
    floods,
    closed_for_connections,
    closed_for_memory,
    blocked,
    stage_faults,
    server_connections,
    failed_connects,
    broken_connections,
    bad_replies,
    reply_timeouts,
    retries,
    retries_denied,
    no_server,
    queue_overflows,
    moved_requests,
    cache_hits,
    cache_misses,
    cache_revalidations,
    cache_stale_hits,
    refused_programs,
    opaque_connections,
    compressed_replies,
    adapted_images,
    spooled_replies,
    spool_failures,
    shared_chunks,
    switched_segments,
};
constexpr size_t counter_count = static_cast<size_t>(Count::switched_segments) + 1;

struct CounterName {
    std::string_view name;
    std::string_view help;
};
/// In the order of `Count`.
extern const std::array<CounterName, counter_count> counter_names;

class Counters {
  public:
    /// Only the owning thread may call it.
    void add(Count count) {
        std::atomic<uint64_t> &value = _values[static_cast<size_t>(count)];
        value.store(value.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }
    uint64_t operator[](Count count) const {
        return _values[static_cast<size_t>(count)].load(std::memory_order_relaxed);
    }

  private:
    std::array<std::atomic<uint64_t>, counter_count> _values{};
};

} // namespace weir::proxy
