// A hash for tables whose keys come from the wire.
#pragma once

#include <cstdint>
#include <type_traits>
#include <xxhash.h>

namespace weir::apps::middlebox {

struct KeyedHash {
    uint64_t seed;

    template <typename Key>
    size_t operator()(const Key &key) const {
        static_assert(std::has_unique_object_representations_v<Key>);
        return XXH3_64bits_withSeed(&key, sizeof key, seed);
    }
};

} // namespace weir::apps::middlebox
