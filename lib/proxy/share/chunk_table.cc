#include "proxy/share/chunk_table.hh"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace weir::proxy {
namespace {

/// Chunks have about 768 bytes. Smaller ones would find shorter matches, and need a larger table.
constexpr size_t min_chunk_size = 256;
constexpr size_t max_chunk_size = 4 << 10;
constexpr uint64_t cut_mask = ~uint64_t{0} << (64 - 9);
/// A block ends at the first cut after this size. It is freed only as a whole.
constexpr size_t block_size = 32 << 10;
/// The gear hash shifts by one bit for each byte, and so depends on this many.
constexpr size_t hashed_bytes = 64;
/// What the table itself takes for a chunk.
constexpr size_t entry_size = 64;

const std::array<uint64_t, 256> gears = [] {
    std::array<uint64_t, 256> numbers{};
    for (size_t byte = 0; byte < numbers.size(); ++byte)
        numbers[byte] = XXH3_64bits(&byte, sizeof byte);
    return numbers;
}();

size_t common_prefix(std::string_view one, std::string_view other) {
    return std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first - one.begin();
}

size_t common_suffix(std::string_view one, std::string_view other) {
    return std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first -
           one.rbegin();
}

} // namespace

size_t first_chunk_size(std::string_view bytes) {
    const size_t end = std::min(bytes.size(), max_chunk_size);
    uint64_t hash = 0;
    for (size_t at = min_chunk_size - hashed_bytes; at < end; ++at) {
        hash = (hash << 1) + gears[static_cast<uint8_t>(bytes[at])];
        if ((hash & cut_mask) == 0 && at >= min_chunk_size)
            return at + 1;
    }
    return end;
}

ChunkTable::ChunkTable(uint64_t capacity)
    : _capacity(capacity), _seed(uint64_t{std::random_device()()} << 32 | std::random_device()()) {}

uint64_t ChunkTable::hash(std::string_view chunk) const {
    return XXH3_64bits_withSeed(chunk.data(), chunk.size(), _seed);
}

ChunkTable::Shared ChunkTable::share(std::string_view bytes) {
    const std::lock_guard lock(_mutex);
    Shared shared;
    // The bytes before `at` are new. Each match takes them off the front, together with itself.
    for (size_t at = 0; at < bytes.size();) {
        const std::string_view chunk = bytes.substr(at, first_chunk_size(bytes.substr(at)));
        const auto known = _chunks.find(hash(chunk));
        const std::string_view block =
            known == _chunks.end() ? std::string_view() : known->second.block->bytes.front();
        const size_t offset = block.empty() ? 0 : known->second.offset;
        // Two chunks may have one hash, and one client must never get the bytes of another.
        const size_t after = common_prefix(bytes.substr(at), block.substr(offset));
        if (after < chunk.size()) {
            at += chunk.size();
            continue;
        }
        const size_t before = common_suffix(bytes.substr(0, at), block.substr(0, offset));
        Slices match = known->second.block->bytes;
        match.drop(offset - before);
        store(bytes.substr(0, at - before), shared.bytes);
        shared.bytes.take_from(match, before + after);
        shared.found_size += before + after;
        ++shared.matches;
        bytes.remove_prefix(std::exchange(at, 0) + after);
    }
    store(bytes, shared.bytes);
    _freed_size += shared.found_size;
    return shared;
}

void ChunkTable::store(std::string_view bytes, Slices &to) {
    while (!bytes.empty()) {
        Stored &block = _blocks.emplace_back();
        size_t size = 0;
        while (size < bytes.size() && size < block_size) {
            const std::string_view chunk = bytes.substr(size, first_chunk_size(bytes.substr(size)));
            if (const uint64_t key = hash(chunk);
                chunk.size() >= min_chunk_size && !is_full() &&
                _chunks.try_emplace(key, Place{&block, size}).second)
                block.hashes.push_back(key);
            size += chunk.size();
        }
        block.bytes = Slices(bytes.substr(0, size)).flattened();
        bytes.remove_prefix(size);
        to.append(block.bytes);
        if (block.hashes.empty())
            _blocks.pop_back();
        else
            _size += block.memory();
    }
}

size_t ChunkTable::Stored::memory() const {
    return bytes.size() + hashes.size() * entry_size;
}

uint64_t ChunkTable::sweep() {
    const std::lock_guard lock(_mutex);
    _blocks.remove_if([this](const Stored &block) {
        if (block.bytes.begin()->block->references != 1)
            return false;
        for (const uint64_t key : block.hashes)
            _chunks.erase(key);
        _size -= block.memory();
        _freed_size += block.memory();
        return true;
    });
    return std::exchange(_freed_size, 0);
}

} // namespace weir::proxy
