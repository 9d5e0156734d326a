// Shares a capture's frames among threads, so that each flow stays on one.
#pragma once

#include <unordered_map>
#include <vector>

#include "packet/decode/decoder.hh"

namespace weir::io {

/// A frame goes by the addresses of its innermost datagram. Ports are left out, since fragments
/// lack them. The pieces of a fragmented tunnel packet follow the first, which shows what is inside.
class Steering {
  public:
    /// Tunnels must be opened here as the engines open them.
    Steering(const DecodeOptions &options, unsigned threads);

    /// Chooses a thread for each of the next frames.
    void steer(const std::vector<Frame> &frames, std::vector<uint8_t> &threads);

  private:
    /// The thread that was chosen for one fragmented datagram. A newer datagram with the same index
    /// replaces it.
    struct Route {
        uint64_t digest = 0;
        uint32_t seen = 0;          ///< bytes
        uint32_t size = UINT32_MAX; ///< known from the last piece
        uint8_t thread = 0;
        uint64_t open_in = 0; ///< the call of `steer` that may still change `thread`
    };

    void steer_piece(Packet &packet, size_t position, std::vector<uint8_t> &threads);

    Decoder _decoder;
    unsigned _threads;
    uint64_t _call = 0;
    std::vector<Route> _routes;
    std::unordered_multimap<uint64_t, size_t> _early; ///< positions of pieces before their first
};

} // namespace weir::io
