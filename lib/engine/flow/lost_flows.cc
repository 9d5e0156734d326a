#include "engine/flow/lost_flows.hh"

#include <xxhash.h>

#include <algorithm>

namespace weir::engine {
namespace {

constexpr uint64_t max_filter_size = 64 * mebibyte;
/// With 32 bits for each connection, the filter errs for 1 in 5,000 others.
constexpr uint64_t connections_per_word = 2;
/// A node of the hash table, its bucket and the allocator's header.
constexpr uint64_t block_cost = 96;

} // namespace

LostFlows::LostFlows(const Options &chain)
    : _seed(chain.flows.hash_seed), _is_inline(chain.flows.forwarding),
      _word_count(std::min(chain.memory_share(1), max_filter_size) / sizeof(uint64_t) + 1),
      _words(_word_count), _blocks_per_half(chain.memory_share(1) / block_cost / 2),
      _newer_blocks(0, KeyHash{_seed}), _older_blocks(0, KeyHash{_seed}) {}

size_t LostFlows::KeyHash::operator()(const FlowKey &key) const {
    return XXH3_64bits_withSeed(&key, sizeof key, seed);
}

// A connection may come back under another tunnel identifier, so that is left out.
std::array<uint64_t, 4> LostFlows::bits_of(FlowKey key) const {
    key.tunnel = 0;
    const XXH128_hash_t hash = XXH3_128bits_withSeed(&key, sizeof key, _seed);
    std::array<uint64_t, 4> bits{};
    for (size_t i = 0; i < bits.size(); ++i)
        bits[i] = (hash.low64 + i * hash.high64) % (_word_count * 64);
    return bits;
}

void LostFlows::add_connection(const FlowKey &key) {
    if (!_is_inline && ++_connections % (_word_count * connections_per_word) == 0)
        for (uint64_t word = 0; word < _word_count; ++word)
            __atomic_store_n(&_words[word], 0, __ATOMIC_RELAXED);
    for (const uint64_t bit : bits_of(key))
        __atomic_fetch_or(&_words[bit / 64], uint64_t{1} << bit % 64, __ATOMIC_RELAXED);
    if (empty())
        _used = true;
}

bool LostFlows::has_connection(const FlowKey &key) const {
    const std::array<uint64_t, 4> bits = bits_of(key);
    return std::all_of(bits.begin(), bits.end(), [&](uint64_t bit) {
        return (__atomic_load_n(&_words[bit / 64], __ATOMIC_RELAXED) >> bit % 64 & 1) != 0;
    });
}

void LostFlows::add_block(const FlowKey &key, Time until) {
    const std::lock_guard lock(_mutex);
    if (_newer_blocks.size() >= _blocks_per_half) {
        _older_blocks.swap(_newer_blocks);
        _newer_blocks.clear();
    }
    _older_blocks.erase(key);
    _newer_blocks[key] = until;
    _used = _has_blocks = true;
}

bool LostFlows::take_block(const FlowKey &key, Time now) {
    if (!_has_blocks)
        return false;
    const std::lock_guard lock(_mutex);
    auto block = _newer_blocks.extract(key);
    if (!block)
        block = _older_blocks.extract(key);
    _has_blocks = !_newer_blocks.empty() || !_older_blocks.empty();
    return block && now < block.mapped();
}

} // namespace weir::engine
