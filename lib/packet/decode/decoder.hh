// Turns frames into packets: link layers, tunnels, IP, fragments and transport headers.
#pragma once

#include "packet/decode/defragmenter.hh"
#include "packet/decode/layer.hh"
#include "weir/decode_options.hh"
#include "weir/packet.hh"

namespace weir::packet {

enum class Decoded : uint8_t {
    flow, ///< `Packet` is complete. Its anomaly is `none`, `bad_checksum` or `fragment_conflict`
    fragment, ///< a piece of a datagram that is not yet whole
    orphan ///< no flow: only `frame`, `anomaly` and `ip` are valid. If `ip` is not empty, so is the rest, with no ports
};

/// What a frame with a fragment shows by itself.
struct FragmentInfo {
    struct {
        Datagram piece;
        Fragment fragment;
    } outermost{};
    Datagram innermost{}; ///< the last piece that was reached
};

/// Layers in front of one IP header: the link's header, tags, a tunnel's header.
constexpr unsigned max_layers = 32;

class Decoder {
  public:
    explicit Decoder(const DecodeOptions &options);

    /// Holds the built-in layers, and takes more before the first packet. Ethernet with at most
    /// one 802.1Q tag, then IP, then TCP or UDP on a port that has no layer, bypasses the table.
    LayerTable &layers() { return _layers; }

    /// Decodes `packet.frame` into the rest of `packet`. It keeps no state, so it may run ahead of
    /// the flow table; it stops at a fragment.
    Decoded decode(Packet &packet) const;

    /// Sets `packet.outer` for a tunnelled packet that `decode` has completed. `defragment` does so
    /// by itself. The outer datagrams last until the next call of either.
    void find_outers(Packet &packet);

    /// Stores a frame for which `decode` returned `fragment`. If that completes its datagram,
    /// decodes it, tunnels and inner fragments too; the views last until the next call.
    Decoded defragment(Packet &packet, Time now);

    /// Decodes a frame for which `decode` returned `fragment`, without storing it. A first fragment
    /// is decoded further, as if it were a truncated datagram.
    Decoded fragment_info(Packet &packet, FragmentInfo &fragment_info) const;

    /// Blocks the ID of the datagram that `defragment` has just completed, so that further
    /// fragments with that ID become orphans.
    void block_last_datagram(Time now) { _defragmenter.block_finished(now); }

    /// Gives up the datagrams that are overdue at `now`; `never` gives up all.
    void expire(Time now) { _defragmenter.expire(now); }
    /// When `expire` next has work; `never` if nothing is stored.
    Time next_expiry() const { return _defragmenter.next_expiry(); }

    using Losses = Defragmenter::Losses;
    /// What was given up since the last call.
    Losses take_losses() { return _defragmenter.take_losses(); }
    void shrink_fragments(uint64_t memory) { _defragmenter.shrink_to(memory); }
    uint64_t fragment_memory() const { return _defragmenter.memory(); }

  private:
    bool decode_transport(const Datagram &datagram, const Tags &tags, Packet &packet) const;
    bool decode_ip(size_t link_size, const Tags &tags, Packet &packet) const;
    Decoded decode_tagged(Packet &packet) const;
    Decoded decode_layers(Packet &packet) const;

    DecodeOptions _options;
    LayerTable _layers;
    Defragmenter _defragmenter;
    std::vector<Rebuilt> _rebuilt; ///< by the last `defragment`, outermost first
    std::vector<Packet> _outers;
};

} // namespace weir::packet
