// Joins the fragments of a datagram into one frame, and cuts datagrams into fragments.
#pragma once

#include <functional>
#include <optional>

#include "packet/decode/defragmenter.hh"
#include "apps/middlebox/wire.hh"

namespace weir::apps::middlebox {

/// A frame that holds a fragment.
struct FragmentFrame {
    Link link;
    Datagram datagram;
    Fragment fragment;
};
std::optional<FragmentFrame> read_fragment(Bytes frame);

class Joiner {
  public:
    explicit Joiner(const DecodeOptions &options) : _defragmenter(options) {}

    struct Result {
        Anomaly refusal = Anomaly::none; ///< why this piece, or all of its datagram, is dropped
        Buffer frame; ///< the whole datagram behind the link header of its last piece, or empty
        uint16_t pieces = 0;
    };
    Result add(Bytes frame, const FragmentFrame &piece, Time now);

    void expire(Time now) { _defragmenter.expire(now); }
    Time next_expiry() const { return _defragmenter.next_expiry(); }
    /// The datagrams that timed out or were evicted since the last call.
    Defragmenter::Losses take_losses() { return _defragmenter.take_losses(); }

  private:
    Defragmenter _defragmenter;
};

/// A frame with the addresses, protocol and ports of a lost datagram, by which a chain can name it.
Buffer stand_in_for(const Defragmenter::Loss &loss);

using Emit = std::function<void(Bytes frame)>;

/// Cuts a joined frame into at most so many pieces of equal size. IPv4 has its own `id`.
void split(Bytes frame, uint16_t pieces, uint32_t id, const Emit &emit);

/// Cuts an IPv4 packet, which may be a fragment itself, into packets of at most `mtu` bytes. Returns
/// false, and emits nothing, if it is malformed, has "don't fragment" or is not IPv4.
bool fragment(Bytes frame, size_t mtu, const Emit &emit);

} // namespace weir::apps::middlebox
