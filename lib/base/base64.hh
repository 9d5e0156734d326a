// Base64 as mail readers and Snort take it: in pieces, and passing over what does not belong.
#pragma once

#include <cstdint>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

class Base64 {
  public:
    /// The six bits that a character stands for, or -1.
    static int value_of(uint8_t c) {
        return c >= 'A' && c <= 'Z'   ? c - 'A'
               : c >= 'a' && c <= 'z' ? c - 'a' + 26
               : c >= '0' && c <= '9' ? c - '0' + 52
               : c == '+'             ? 62
               : c == '/'             ? 63
                                      : -1;
    }

    void add(uint8_t c, std::vector<uint8_t> &output) {
        const int value = value_of(c);
        if (c == '=')
            _count = 0;
        if (value < 0)
            return;
        _bits = _bits << 6 | value;
        _count += 6;
        if (_count >= 8) {
            _count -= 8;
            output.push_back(_bits >> _count);
        }
    }

  private:
    uint32_t _bits = 0;
    unsigned _count = 0;
};

} // namespace weir::base
