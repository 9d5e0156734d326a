// Reads fields at given offsets of untrusted bytes, in either byte order.
#pragma once

#include "weir/bytes.hh"

namespace weir::base {

/// A read past the end gives zeros or nothing, and is remembered, so one check serves many reads.
class StructView {
  public:
    explicit StructView(Bytes bytes, bool is_little_endian = true)
        : _bytes(bytes), _is_little_endian(is_little_endian) {}

    Bytes bytes(size_t at, size_t count) {
        const Bytes taken = _bytes.after(at).first(count);
        _overran |= taken.size != count;
        return taken.size == count ? taken : Bytes{};
    }
    uint8_t u8(size_t at) { return number(at, 1); }
    uint16_t u16(size_t at) { return number(at, 2); }
    uint32_t u32(size_t at) { return number(at, 4); }
    uint64_t u64(size_t at) { return number(at, 8); }

    Bytes all() const { return _bytes; }
    bool overran() const { return _overran; }

  private:
    uint64_t number(size_t at, size_t width) {
        const Bytes field = bytes(at, width);
        uint64_t value = 0;
        for (size_t place = 0; place < field.size; ++place)
            value = value << 8 | field[_is_little_endian ? field.size - 1 - place : place];
        return value;
    }

    Bytes _bytes;
    bool _is_little_endian;
    bool _overran = false;
};

} // namespace weir::base
