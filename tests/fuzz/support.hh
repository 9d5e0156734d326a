// What a fuzz target defines, and a way to take its input apart. See docs/fuzzing.md.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

namespace weir::fuzz {

/// The inputs that the search starts from.
std::vector<std::string> seeds();
/// Tries one input. A failed `EXPECT` or an escaping exception is a finding.
void run(std::string_view input);

/// Reads fields from the front of an input. Past its end they are zero.
class Tape {
  public:
    explicit Tape(std::string_view input) : _rest(input) {}

    bool empty() const { return _rest.empty(); }
    std::string_view take(size_t count) {
        const std::string_view taken = _rest.substr(0, count);
        _rest.remove_prefix(taken.size());
        return taken;
    }
    uint8_t u8() { return empty() ? 0 : take(1)[0]; }
    /// Big-endian, as the builders in decode_frames.hh write it.
    uint16_t u16() {
        const unsigned high = u8();
        return high << 8 | u8();
    }
    template <typename T, size_t count>
    T one_of(const T (&choices)[count]) {
        return choices[u8() % count];
    }

  private:
    std::string_view _rest;
};

} // namespace weir::fuzz
