// Joins the fragments of a datagram into one frame, and cuts that up again.
#pragma once

#include <functional>
#include <utility>

#include "decode/defragmenter.hh"
#include "middlebox/wire.hh"

namespace weir::middlebox {

/// A frame that holds a fragment.
struct Piecemeal {
    Link link;
    Datagram datagram;
    Fragment fragment;
};
std::optional<Piecemeal> read_fragment(Bytes frame);

class Joiner {
  public:
    explicit Joiner(const DecodeOptions &options) : _defragmenter(options) {}

    struct Joined {
        Buffer frame; ///< with the link header of the last piece
        uint16_t pieces;
    };
    /// Nothing until the datagram is whole, and nothing if its pieces disagree.
    std::optional<Joined> add(Bytes frame, const Piecemeal &piece, Time now);

    /// Datagrams that were malformed, disagreed, timed out or were evicted since the last call.
    uint64_t take_losses() { return std::exchange(_losses, 0); }

  private:
    Defragmenter _defragmenter;
    uint64_t _losses = 0;
};

/// Cuts a joined frame into at most so many pieces of equal size. IPv4 has its own `id`.
void split(Bytes frame, uint16_t pieces, uint32_t id, const std::function<void(Bytes)> &emit);

} // namespace weir::middlebox
