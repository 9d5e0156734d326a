// Builds small MPEG transport streams, and checks spliced ones.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "proxy/hls/segment.hh"

namespace weir::proxy::hls::sample {

constexpr unsigned audio_pid = 0x101;
constexpr Ticks frame_ticks = 3600;

/// One segment of one rendition. Each frame is followed by one packet of audio.
struct Recipe {
    size_t frames = 12;
    size_t key_interval = 4;
    size_t frame_size = 900;
    /// The byte that fills the frames, by which a test tells the renditions apart.
    char fill = 'h';
    Ticks first_pts = 90'000;
    Ticks interval = frame_ticks;
    /// How much earlier than it is shown each frame is decoded.
    Ticks delay = 0;
    unsigned video_pid = 0x100;
    uint8_t stream_type = 0x1B;
};

inline std::string big_endian(uint64_t value, size_t size) {
    std::string bytes;
    while (size-- > 0)
        bytes += static_cast<char>(value >> 8 * size);
    return bytes;
}

inline std::string timestamp(uint64_t prefix, Ticks ticks) {
    const uint64_t time = ticks & timestamp_mask;
    return big_endian(prefix << 36 | (time >> 30) << 33 | (time >> 15 & 0x7FFF) << 17 |
                          (time & 0x7FFF) << 1 | 0x1'0001'0001,
                      5);
}

/// Every packet has an adaptation field, and the first has `pcr` in it.
inline std::string packets(unsigned pid, unsigned &counter, std::string_view unit,
                           std::string pcr = "") {
    std::string out;
    for (unsigned start = 0x4000; !unit.empty(); start = 0, pcr.clear()) {
        const std::string_view payload = unit.substr(0, 182 - pcr.size());
        unit.remove_prefix(payload.size());
        std::string field = big_endian(pcr.empty() ? 0 : 0x10, 1) + pcr;
        field.resize(183 - payload.size(), '\xFF');
        out += big_endian(0x47'0000'30 | (start | pid) << 8 | counter++ % 16, 4);
        out.append(big_endian(field.size(), 1)).append(field).append(payload);
    }
    return out;
}

/// Its checksum is not a real one.
inline std::string table(unsigned pid, unsigned id, const std::string &body) {
    unsigned counter = 0;
    const std::string header = big_endian(id << 16 | 0xB000 | (body.size() + 9), 4);
    return packets(pid, counter, header + big_endian(0x0001'C1'0000, 5) + body + "sum.");
}

inline std::string stream(const Recipe &recipe) {
    const auto entry = [](uint64_t type, uint64_t pid) {
        return big_endian(type << 32 | pid << 16 | 0xE000'F000, 5);
    };
    const auto unit = [](unsigned type) { return big_endian(0x100 | type, 5); };
    std::string out = table(0, 0, big_endian(0x0001'F000, 4));
    out += table(0x1000, 2,
                 big_endian(recipe.video_pid << 16 | 0xE000'F000, 4) +
                     entry(recipe.stream_type, recipe.video_pid) + entry(0x0F, audio_pid));
    unsigned video_counter = recipe.frame_size;
    unsigned audio_counter = 0;
    for (size_t at = 0; at < recipe.frames; ++at) {
        const Ticks pts = recipe.first_pts + static_cast<Ticks>(at) * recipe.interval;
        std::string pes = big_endian(0x1E0, 4) + big_endian(0x80C00A, 5);
        pes += timestamp(3, pts) + timestamp(1, pts - recipe.delay);
        pes += at % recipe.key_interval == 0 ? unit(7) + unit(8) + unit(5) : unit(1);
        pes.append(recipe.frame_size, recipe.fill);
        out += packets(recipe.video_pid, video_counter, pes, at % 2 == 0 ? big_endian(pts, 6) : "");
        out += packets(audio_pid, audio_counter, recipe.fill + std::to_string(at));
    }
    return out;
}

/// All that a splice must keep: the other packets, the clock, and the video's last counter.
inline std::string skeleton(const Segment &segment) {
    std::string kept;
    unsigned counter = 0;
    for (size_t offset = 0; offset < segment.bytes.size(); offset += TsPacket::size) {
        const TsPacket packet(segment.bytes, offset);
        const bool is_video = packet.pid() == segment.video_pid;
        kept += is_video ? packet.pcr() : packet.bytes();
        counter = is_video && packet.has_payload() ? packet.counter() : counter;
    }
    return kept + std::to_string(counter);
}

/// Requires that the spliced segment begins as the original does, and fits where that did.
inline void check_splice(const Segment &original, size_t from, const Segment &spliced) {
    const size_t kept = original.offset_of(from);
    EXPECT_EQ(spliced.bytes.compare(0, kept, original.bytes, 0, kept), 0);
    EXPECT_TRUE(skeleton(spliced) == skeleton(original));
}

} // namespace weir::proxy::hls::sample
