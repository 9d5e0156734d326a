#ifndef WEIR_FRAMEREADER_HH
#define WEIR_FRAMEREADER_HH
#include <click/element.hh>
#include <click/packet_anno.hh>
#include <algorithm>
#include <optional>
#include "annotations.hh"
#include "weir/packet.hh"
CLICK_DECLS

namespace weir::host {

/// Finds the link type and the time of packets. A Click packet carries no link type, and stock
/// elements add and strip headers, so its header annotations and first bytes must tell.
class FrameReader {
  public:
    enum class Clock : uint8_t { automatic, packet, wall };

    /// Every packet has this link type.
    void fix_link(uint16_t link) { _fixed_link = link; }
    /// The link type of packets whose source does not say.
    void assume_link(uint16_t link) { _assumed_link = link; }
    void set_clock(Clock clock) { _clock = clock; }
    /// Looks at what feeds `reader`. Call it from `initialize`, after that of the sources.
    void survey(const Element &reader);

    /// One `wall_time` serves a whole batch.
    Frame frame_of(const ::Packet &packet, Time wall_time) const;
    Time wall_time() const { return _clock == Clock::packet ? 0 : Timestamp::now().nsecval(); }
    bool always_uses_wall_clock() const { return _clock == Clock::wall; }
    /// Whether `frame_of` gives this packet the `wall_time`.
    bool uses_wall_clock(const ::Packet &packet) const {
        return _clock != Clock::packet &&
               (_clock == Clock::wall || packet.timestamp_anno().nsecval() == 0);
    }

  private:
    uint16_t link_at_source(const ::Packet &packet) const {
        return _has_own_source ? anno::link(packet).value_or(_assumed_link) : _assumed_link;
    }
    uint16_t infer_link(const ::Packet &packet, const Frame &frame) const;

    std::optional<uint16_t> _fixed_link;
    uint16_t _assumed_link = link_type::ethernet;
    Clock _clock = Clock::automatic; ///< after `survey`: the wall clock for packets with no time
    bool _has_own_source = false;    ///< other sources may leave anything in the annotation
    bool _must_infer = true;
};

inline Frame FrameReader::frame_of(const ::Packet &packet, Time wall_time) const {
    Frame frame;
    frame.bytes = {packet.data(), packet.length()};
    frame.time = uses_wall_clock(packet)
                     ? wall_time
                     : std::clamp<Time>(packet.timestamp_anno().nsecval(), 0, never - 1);
    frame.wire_length =
        std::max<uint32_t>(packet.length() + EXTRA_LENGTH_ANNO(&packet), packet.length());
    frame.link = _must_infer ? infer_link(packet, frame) : link_at_source(packet);
    return frame;
}

} // namespace weir::host

CLICK_ENDDECLS
#endif
