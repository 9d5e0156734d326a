#pragma once

#include <cstdint>
#include <random>

namespace weir::bench {

/// The same numbers with every standard library: its engines are specified, its distributions not.
class Random {
  public:
    explicit Random(uint64_t seed) : _engine(seed) {}

    uint64_t below(uint64_t limit) { return _engine() % limit; }
    uint64_t between(uint64_t low, uint64_t high) { return low + below(high - low + 1); }
    bool percent(uint64_t chance) { return below(100) < chance; }

    template <typename Items>
    const auto &pick(const Items &items) {
        return items[below(std::size(items))];
    }

  private:
    std::mt19937_64 _engine;
};

} // namespace weir::bench
