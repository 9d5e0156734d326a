// Reads big-endian fields from untrusted bytes.
#pragma once

#include "weir/bytes.hh"

namespace weir::base {

/// A read past the end gives zeros or nothing, and is remembered, so one check serves many reads.
class FieldReader {
  public:
    explicit FieldReader(Bytes bytes) : _rest(bytes) {}

    Bytes bytes(size_t count) {
        _overran |= count > _rest.size;
        const Bytes taken = _overran ? Bytes{} : _rest.first(count);
        _rest = _rest.after(count);
        return taken;
    }
    /// Reads a big-endian number of `width` bytes, which must be at most four.
    uint32_t number(size_t width) {
        uint32_t value = 0;
        for (const uint8_t byte : bytes(width))
            value = value << 8 | byte;
        return value;
    }
    /// Bytes that follow their count, which is `width` bytes wide.
    Bytes counted(size_t width) { return bytes(number(width)); }

    Bytes rest() const { return _rest; }
    bool done() const { return _rest.empty(); }
    bool overran() const { return _overran; }

  private:
    Bytes _rest;
    bool _overran = false;
};

} // namespace weir::base
