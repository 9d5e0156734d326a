// The general way through a frame: any layers, tunnels within tunnels, and fragments at any level.
#pragma once

#include "packet/decode/decoder.hh"
#include "packet/decode/flow_key.hh"

namespace weir::packet {

/// An IP datagram that decoded, at some depth of tunnels.
struct Level {
    Datagram datagram;
    Transport transport;
    Tags tags;
    FrameTally tally;
    uint8_t tunnels;
    uint32_t tunnel_id = 0; ///< `tags` has it only if it is part of the flow key
    bool more_subframes = false;
};

/// Fills in all of `packet` but its frame and its anomaly.
[[gnu::always_inline]] inline void describe(Packet &packet, const Level &level) {
    packet.sender = write_key(packet.key, level.datagram, level.transport, level.tags);
    packet.ip = level.datagram.bytes;
    packet.transport = level.transport.header;
    packet.payload = level.transport.payload;
    packet.ip_length = level.datagram.length;
    packet.payload_length = level.transport.payload_length;
    packet.frames = level.tally.frames;
    packet.frame_bytes = level.tally.frame_bytes;
    packet.tunnels = level.tunnels;
    packet.more_subframes = level.more_subframes;
    packet.tunnel_id = level.tunnel_id;
    packet.outer = nullptr;
}

/// One frame's walk. It writes to the packet only at the end, so a tunnel that turns out to hold
/// no datagram leaves no trace.
class Walk {
  public:
    /// Where fragments go, and where the datagrams that they complete are kept.
    struct Store {
        Defragmenter &defragmenter;
        std::vector<Rebuilt> &rebuilt;
        Time now;
    };

    /// Without a store or a `FragmentInfo`, the walk ends at the first fragment.
    Walk(const LayerTable &layers, const DecodeOptions &options, const Store *store,
         FragmentInfo *fragment_info = nullptr)
        : _layers(layers), _options(options), _store(store), _fragment_info(fragment_info) {}

    /// If `outers` is given, it gets the datagrams that `packet.outer` leads to.
    Decoded run(Packet &packet, std::vector<Packet> *outers = nullptr) const;

  private:
    struct Outcome {
        Decoded decoded;
        Anomaly anomaly = Anomaly::none;
        bool has_ip_header = false; ///< an orphan whose fault is in its transport header
    };
    static Outcome orphan(Anomaly anomaly) { return {Decoded::orphan, anomaly}; }

    Outcome open_tunnels(const Frame &frame, Level &level, std::vector<Packet> *outers) const;
    std::optional<Outcome> open_tunnel(const Level &level, uint16_t subframe, Level &inner) const;
    std::array<Layer, 3> tunnel_layers(const Level &level) const;
    Outcome descend(Layer layer, Cursor &cursor, Level &level) const;
    Outcome read_datagram(uint8_t version, const Cursor &cursor, Level &level) const;
    Outcome join(const Fragment &fragment, Level &level) const;
    Outcome peek(const Fragment &fragment, Datagram &piece) const;
    Anomaly judge(const Level &level) const;

    const LayerTable &_layers;
    const DecodeOptions &_options;
    const Store *_store;
    FragmentInfo *_fragment_info;
};

} // namespace weir::packet
