// Turns frames into packets: link layers, tunnels, IP, fragments and transport headers.
#pragma once

#include "weir/options.hh"
#include "weir/packet.hh"

namespace weir {

enum class Decoded : uint8_t {
    flow, ///< `Packet` is complete. Its anomaly is `none`, `bad_checksum` or `fragment_conflict`
    fragment, ///< a piece of a datagram that is not yet whole
    orphan    ///< no flow: only `Packet::frame` and `Packet::anomaly` are valid
};

class Decoder {
  public:
    explicit Decoder(const DecodeOptions &options);

    /// Decodes `packet.frame` into the rest of `packet`. It keeps no state, so it may run ahead of
    /// the flow table; it stops at a fragment.
    Decoded decode(Packet &packet) const;

    /// Stores a frame for which `decode` returned `fragment`. If that completes its datagram,
    /// decodes it, tunnels and inner fragments too; the views last until the next call.
    Decoded defragment(Packet &packet, Time now);

    /// Gives up the datagrams that are overdue at `now`; `never` gives up all.
    void expire(Time now);
    /// When `expire` next has work; `never` if nothing is stored.
    Time next_expiry() const;

    struct Losses {
        uint64_t timed_out = 0; ///< datagrams
        uint64_t evicted = 0;   ///< datagrams
    };
    /// What was given up since the last call.
    Losses take_losses();
    uint64_t fragment_memory() const;
};

} // namespace weir
