#include "proxy/share/chunk_table.hh"

#include <xxhash.h>

#include <array>
#include <random>

namespace weir::proxy {
namespace {

/// Chunks have about 2 KB. Smaller ones would lose less to a change, and cost more to keep track of.
constexpr size_t min_chunk_size = 1 << 10;
constexpr size_t max_chunk_size = 16 << 10;
constexpr uint64_t cut_mask = ~uint64_t{0} << (64 - 10);
/// The gear hash shifts by one bit for each byte, and so depends on this many.
constexpr size_t hashed_bytes = 64;
/// What the table itself takes for a chunk.
constexpr size_t entry_size = 112;

const std::array<uint64_t, 256> gears = [] {
    std::array<uint64_t, 256> numbers{};
    for (size_t byte = 0; byte < numbers.size(); ++byte)
        numbers[byte] = XXH3_64bits(&byte, sizeof byte);
    return numbers;
}();

} // namespace

size_t first_chunk_size(std::string_view bytes) {
    const size_t end = std::min(bytes.size(), max_chunk_size);
    uint64_t hash = 0;
    for (size_t at = min_chunk_size - hashed_bytes; at < end; ++at) {
        hash = (hash << 1) + gears[static_cast<uint8_t>(bytes[at])];
        if ((hash & cut_mask) == 0 && at >= min_chunk_size)
            return at + 1;
    }
    return end == max_chunk_size ? end : 0;
}

ChunkTable::ChunkTable(uint64_t capacity)
    : _capacity(capacity), _seed(uint64_t{std::random_device()()} << 32 | std::random_device()()) {}

bool ChunkTable::append(std::string_view chunk, Slices &to) {
    const uint64_t hash = XXH3_64bits_withSeed(chunk.data(), chunk.size(), _seed);
    const std::lock_guard lock(_mutex);
    const auto known = _chunks.find(hash);
    // Two chunks may have one hash, and one client must never get the bytes of another.
    if (known != _chunks.end() && known->second.front() == chunk) {
        to.append(known->second);
        return true;
    }
    Slices copy = Slices(chunk).flattened();
    to.append(copy);
    if (!is_full() && _chunks.try_emplace(hash, std::move(copy)).second)
        _size += chunk.size() + entry_size;
    return false;
}

void ChunkTable::sweep() {
    const std::lock_guard lock(_mutex);
    for (auto place = _chunks.begin(); place != _chunks.end();) {
        const Slices &chunk = place->second;
        const bool is_unused = chunk.begin()->block->references == 1;
        _size -= is_unused ? chunk.size() + entry_size : 0;
        place = is_unused ? _chunks.erase(place) : std::next(place);
    }
}

} // namespace weir::proxy
