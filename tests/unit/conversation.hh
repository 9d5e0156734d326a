// Plays conversations to the protocol parsers, cut into pieces.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/ascii.hh"
#include "weir/event.hh"

namespace weir::test {

/// What one end sends before the other speaks, after losing `gap` bytes.
struct Turn {
    Direction direction;
    std::string bytes;
    uint64_t gap = 0;
};

inline Turn client(std::string bytes, uint64_t gap = 0) {
    return {to_server, std::move(bytes), gap};
}
inline Turn server(std::string bytes, uint64_t gap = 0) {
    return {to_client, std::move(bytes), gap};
}

inline constexpr auto whole = [] { return SIZE_MAX; };

/// Big-endian.
inline std::string number(size_t width, uint64_t value) {
    std::string bytes;
    while (width-- > 0)
        bytes += static_cast<char>(value >> 8 * width);
    return bytes;
}
inline std::string counted(size_t width, const std::string &bytes) {
    return number(width, bytes.size()) + bytes;
}

inline const char *mark_of(Anomaly anomaly) {
    if (anomaly == Anomaly::bad_encoding)
        return "(coding)";
    return anomaly == Anomaly::bad_message ? "(bad)" : "(limit)";
}

/// Calls `feed(direction, chunk)` for pieces of `size()` bytes, each in memory of its own that is
/// freed after the call. Returns the streams' lengths.
template <typename Size, typename Feed>
std::array<uint64_t, 2> play(const std::vector<Turn> &turns, Size &&size, Feed &&feed) {
    std::array<uint64_t, 2> offsets{};
    for (const Turn &turn : turns) {
        uint64_t gap = turn.gap;
        for (std::string_view rest = turn.bytes; !rest.empty(); gap = 0) {
            const std::string_view piece = ascii::take(rest, size());
            const std::vector<uint8_t> copy(piece.begin(), piece.end());
            uint64_t &offset = offsets[turn.direction];
            feed(turn.direction, Chunk{{copy.data(), copy.size()}, offset + gap, gap});
            offset += gap + copy.size();
        }
    }
    return offsets;
}

} // namespace weir::test
