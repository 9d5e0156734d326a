#pragma once
#include <click/config.h>
#include <algorithm>
#include <vector>

/// A set of threads.
class Bitvector {
  public:
    Bitvector(int size, bool bit) : _bits(size, bit) {}

    int size() const { return static_cast<int>(_bits.size()); }
    /// The number of bits that are set.
    int weight() const { return static_cast<int>(std::count(_bits.begin(), _bits.end(), true)); }
    bool operator[](int index) const { return _bits[index]; }
    std::vector<bool>::reference operator[](int index) { return _bits[index]; }
    bool operator==(const Bitvector &other) const { return _bits == other._bits; }

  private:
    std::vector<bool> _bits;
};
