#pragma once
#include <click/config.h>

/// A set of threads. The runner has one thread, so all of a set's bits are equal.
class Bitvector {
  public:
    Bitvector(int size, bool bit) : _size(size), _bit(bit) {}

    int size() const { return _size; }
    /// The number of bits that are set.
    int weight() const { return _bit ? _size : 0; }
    bool operator[](int) const { return _bit; }

  private:
    int _size;
    bool _bit;
};
