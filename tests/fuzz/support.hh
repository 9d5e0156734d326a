// What a fuzz target defines, and a way to take its input apart. See docs/fuzzing.md.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/event.hh"

namespace weir::fuzz {

/// The inputs that the search starts from.
std::vector<std::string> seeds();
/// Tries one input. A failed `EXPECT` or an escaping exception is a finding.
void run(std::string_view input);

/// What `parse(input, "file")` returns, or nothing if it refuses. A refusal must be one line that
/// names the file.
template <typename Parse>
auto unless_refused(Parse parse, std::string_view input)
    -> std::optional<decltype(parse(input, ""))> {
    try {
        return parse(input, "file");
    } catch (const std::runtime_error &error) {
        const std::string_view message = error.what();
        EXPECT_EQ(message.substr(0, 5), "file:");
        EXPECT_TRUE(std::none_of(message.begin(), message.end(), [](uint8_t c) { return c < ' '; }))
            << message;
        return std::nullopt;
    }
}

constexpr EventSet every_event() {
    EventSet all;
    for (size_t kind = 0; kind < event_kind_count; ++kind)
        all |= static_cast<EventKind>(kind);
    return all;
}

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
