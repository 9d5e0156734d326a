#include "engine/tcp/digests.hh"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h> // makes XXH3 use the processor's widest vectors
#endif

#include <algorithm>
#include <random>

namespace weir::engine {
namespace {

/// A second of full-sized segments at 10 Gbit/s.
constexpr uint64_t max_entries = 1 << 20;
/// What each chunk adds to the work that its stream's retransmissions may cause.
constexpr uint64_t steps_per_chunk = 256;

uint64_t capacity_for(uint64_t entries) {
    uint64_t capacity = max_entries;
    while (capacity > 1 && capacity > entries)
        capacity /= 2;
    return capacity;
}

} // namespace

Digests::Digests(uint32_t flow_capacity, uint64_t memory)
    : _capacity(capacity_for(memory / sizeof(Entry))), _ring(_capacity * sizeof(Entry)),
      _latest(flow_capacity * 2) {
    std::random_device device;
    std::mt19937_64 random(std::uniform_int_distribution<uint64_t>{}(device));
    std::generate(_secret.begin(), _secret.end(), random);
}

uint64_t Digests::digest_of(Bytes bytes) const {
    const uint64_t digest =
        XXH3_64bits_withSecret(bytes.data, bytes.size, _secret.data(), _secret.size());
#ifdef __x86_64__
    // xxHash 0.8.1 leaves the registers' upper halves in use, which slows all later SSE code.
    if (__builtin_cpu_supports("avx"))
        asm volatile("vzeroupper" ::: "memory");
#endif
    return digest;
}

void Digests::add(StreamName name, const Chunk &chunk) {
    const uint64_t digest = digest_of(chunk.bytes);
    Latest &latest = _latest[name];
    // If the chunk does not continue the latest entry, that entry is from an earlier flow in this
    // slot.
    const uint64_t previous_end = chunk.offset - chunk.gap;
    const bool goes_on = previous_end != 0 && static_cast<uint32_t>(previous_end) == latest.end &&
                         is_kept(latest.number);
    const uint64_t steps = (goes_on ? latest.steps : 0) + steps_per_chunk;
    ++_count;
    entry(_count) = {digest, chunk.offset, static_cast<uint32_t>(chunk.bytes.size),
                     goes_on ? static_cast<uint32_t>(_count - latest.number) : 0};
    latest = {_count, static_cast<uint32_t>(chunk.offset + chunk.bytes.size),
              static_cast<uint32_t>(std::min<uint64_t>(steps, UINT32_MAX))};
}

Digests::Comparison Digests::compare(StreamName name, uint64_t offset, Bytes copy, uint64_t from) {
    Latest &latest = _latest[name];
    uint64_t end = offset + copy.size; // of the part that has not been compared
    bool is_complete = true;
    for (uint64_t number = latest.number; end > from; --latest.steps) {
        if (!is_kept(number) || latest.steps == 0)
            return Comparison::unknown;
        const Entry &chunk = entry(number);
        number = chunk.back != 0 ? number - chunk.back : 0;
        if (chunk.offset >= end)
            continue;
        const uint64_t chunk_end = chunk.offset + chunk.size;
        const bool is_covered = chunk.offset >= offset && chunk_end <= end;
        if (is_covered &&
            chunk.digest != digest_of(copy.after(chunk.offset - offset).first(chunk.size)))
            return Comparison::different;
        is_complete = is_complete && is_covered && chunk_end == end;
        end = chunk.offset;
    }
    return is_complete ? Comparison::same : Comparison::unknown;
}

} // namespace weir::engine
