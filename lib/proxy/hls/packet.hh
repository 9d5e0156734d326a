// A packet of an MPEG transport stream, from ISO/IEC 13818-1.
#pragma once

#include <cstdint>
#include <string_view>

namespace weir::proxy::hls {

/// Timestamps count at 90 kHz, in 33 bits.
using Ticks = int64_t;
constexpr Ticks ticks_per_second = 90'000;
constexpr Ticks timestamp_mask = (Ticks{1} << 33) - 1;

/// A view of one packet. Ask `is_valid` before anything else.
class TsPacket {
  public:
    static constexpr size_t size = 188;
    static constexpr size_t header_size = 4;
    static constexpr size_t max_payload = size - header_size;
    static constexpr uint8_t sync_byte = 0x47;
    /// Bits of the second byte.
    static constexpr uint8_t error_bit = 0x80, unit_start_bit = 0x40;
    /// Bits of the fourth byte.
    static constexpr uint8_t scrambling_bits = 0xC0, adaptation_bit = 0x20, payload_bit = 0x10,
                             counter_bits = 0x0F;
    /// Flags of the adaptation field.
    static constexpr uint8_t discontinuity_flag = 0x80, random_access_flag = 0x40, pcr_flag = 0x10;

    TsPacket(std::string_view stream, size_t offset) : _bytes(stream.substr(offset, size)) {}

    bool is_valid() const {
        return _bytes.size() == size && at(0) == sync_byte && (at(1) & error_bit) == 0 &&
               (at(3) & scrambling_bits) == 0 && adaptation_size() <= max_payload &&
               ((flags() & pcr_flag) == 0 || adaptation_size() >= 2 + pcr_size);
    }
    std::string_view bytes() const { return _bytes; }
    unsigned pid() const { return (at(1) & 0x1FU) << 8 | at(2); }
    /// Whether a PES packet or a table begins here.
    bool starts_unit() const { return (at(1) & unit_start_bit) != 0; }
    bool has_payload() const { return (at(3) & payload_bit) != 0; }
    /// The continuity counter, which each packet with a payload advances for its PID.
    unsigned counter() const { return at(3) & counter_bits; }
    uint8_t flags() const { return adaptation_size() >= 2 ? at(header_size + 1) : 0; }
    /// The bytes of the program clock reference. They are empty if there is none.
    std::string_view pcr() const {
        return _bytes.substr(header_size + 2, (flags() & pcr_flag) != 0 ? pcr_size : 0);
    }
    std::string_view payload() const {
        return _bytes.substr(has_payload() ? header_size + adaptation_size() : size);
    }

  private:
    static constexpr size_t pcr_size = 6;

    uint8_t at(size_t offset) const { return _bytes[offset]; }
    size_t adaptation_size() const {
        return (at(3) & adaptation_bit) != 0 ? 1 + at(header_size) : 0;
    }

    std::string_view _bytes;
};

} // namespace weir::proxy::hls
