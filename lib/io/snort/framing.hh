// Converts frames to Ethernet. Snort asks for its link type before it connects to the graph, so it
// always gets Ethernet.
#pragma once

#include "weir/packet.hh"

namespace weir::io::snort {

constexpr uint32_t ethernet_size = 14;

/// How a frame's link header becomes an Ethernet header.
struct Framing {
    enum class Kind : uint8_t { unknown, native, other_link };

    uint16_t ether_type = 0;
    uint8_t header_size = 0; ///< in the original frame
    Kind kind = Kind::unknown;

    bool is_known() const { return kind != Kind::unknown; }
    /// Whether it is Ethernet already.
    bool is_native() const { return kind == Kind::native; }

    /// Unknown for other links than Ethernet, Linux cooked, raw IP and BSD loopback.
    static Framing of(uint16_t link, Bytes frame) {
        if (link != link_type::ethernet)
            return of_other_link(link, frame);
        return Framing{frame.size < ethernet_size ? uint16_t{0} : frame.be16(12), ethernet_size,
                       Kind::native};
    }

    /// What Snort sees of a frame that has `size` bytes.
    uint32_t shown_size(size_t size) const { return size + ethernet_size - header_size; }
    /// Writes `shown_size` bytes.
    void copy(Bytes frame, uint8_t *out) const;

  private:
    static Framing of_other_link(uint16_t link, Bytes frame);
};

} // namespace weir::io::snort
