// The pcapng format: sections of typed blocks, in which packets refer to interfaces.
#pragma once

#include <vector>

#include "io/capture/format.hh"

namespace weir::io::capture {

class Pcapng final : public Format {
  public:
    /// The most interfaces that one section may declare.
    static constexpr size_t max_interfaces = 65'536;

    /// `start` holds at least `magic_size` bytes.
    static bool recognises(Bytes start);
    Record parse(Bytes bytes, Frame &frame) override;
    RecordLayout record_layout() const override;

  private:
    struct Interface {
        uint16_t link = 0;
        uint32_t snap_length = 0; ///< zero if there is none
        // A tick is `multiplier / divisor` nanoseconds.
        uint64_t multiplier = microsecond;
        __int128_t divisor = 1;
        int64_t offset = 0; ///< seconds

        void set_resolution(uint8_t code);
        Time time(uint64_t ticks) const;
    };

    // Each takes a whole block that is long enough for its fixed fields.
    Record parse_section(Bytes block);
    Record parse_interface(Bytes block);
    Record parse_packet(Bytes block, uint32_t interface, Frame &frame);
    Record parse_simple_packet(Bytes block, Frame &frame);

    std::vector<Interface> _interfaces;
    Time _last_time = 0; ///< stands in for the time that a simple packet block lacks
};

} // namespace weir::io::capture
