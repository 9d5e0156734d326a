// The buffers that a rule's steps read, as far as they have arrived.
#pragma once

#include <array>

#include "rules/step.hh"
#include "weir/bytes.hh"

namespace weir::rules {

/// What follows the last byte in view.
enum class Edge : uint8_t {
    closed, ///< nothing: the buffer ends here
    paused, ///< the same, but a later turn may continue it
    cut,    ///< more, but not in this window
    open    ///< perhaps more
};

/// Whose positions these are. Several buffers may be parts of one source.
enum class Source : uint8_t { wire, decoded, head };

struct View {
    Bytes bytes;
    uint64_t at = 0;      ///< the first byte's position in its source
    uint64_t skipped = 0; ///< bytes of the buffer before it, which are out of reach
    Edge edge = Edge::closed;
    Source source = Source::wire;
};

struct Views {
    std::array<View, buffer_count> buffers;
    /// The stream offset that stands for any place in an HTTP head.
    uint64_t head_end = 0;

    View &operator[](Buffer buffer) { return buffers[static_cast<size_t>(buffer)]; }
    const View &operator[](Buffer buffer) const { return buffers[static_cast<size_t>(buffer)]; }
};

/// One message, from each place that may count as its start. A rule needs to match in only one.
struct Readings {
    const Views &own;
    const Views *turn = nullptr;    ///< from where its bytes began, if its head begins elsewhere
    const Views *earlier = nullptr; ///< with the turns that it may continue
};

} // namespace weir::rules
