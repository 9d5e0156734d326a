// The buffers that a rule's steps read, as far as they have arrived.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "detect/rules/head.hh"
#include "weir/bytes.hh"

namespace weir::detect::rules {

/// What follows the last byte in view.
enum class Edge : uint8_t {
    closed, ///< nothing: the buffer ends here
    paused, ///< nothing for now, but a later turn may continue the buffer
    cut,    ///< a gap
    open    ///< perhaps more
};

/// The byte sequence to which a position refers. Several buffers may be parts of one source.
enum class Source : uint8_t { wire, decoded, head };

struct View {
    Bytes bytes;
    uint64_t at = 0;      ///< the first byte's position in its source
    uint64_t skipped = 0; ///< how many earlier bytes of the buffer are no longer available
    Edge edge = Edge::closed;
    Source source = Source::wire;
    bool exists = false; ///< it is a field that is present, even if it has no bytes

    /// The offsets in the buffer of the first byte in view, and just past the last.
    int64_t begin() const { return static_cast<int64_t>(skipped); }
    int64_t end() const { return static_cast<int64_t>(skipped + bytes.size); }
    /// What is in view of the bytes between two offsets.
    Bytes between(int64_t from, int64_t to) const {
        return bytes.first(std::max(to, begin()) - begin())
            .after(std::max(from, begin()) - begin());
    }
    /// Converts between an offset in the buffer and a position in its source.
    uint64_t position_of(int64_t offset) const {
        return at - skipped + std::max<int64_t>(offset, 0);
    }
    int64_t offset_of(uint64_t position) const {
        return static_cast<int64_t>(position - at + skipped);
    }
};

/// A position in each of a message's two windows, `Source::wire` and `Source::decoded`.
using Positions = std::array<uint64_t, 2>;

struct Views {
    std::array<View, stream_buffer_count> buffers;
    const Head *head = nullptr;      ///< it has the fields
    Edge fields_edge = Edge::closed; ///< without a head: whether one may still come
    /// The stream offset that stands for any place in a field.
    uint64_t head_end = 0;
    bool is_little_endian = false; ///< for numbers in the byte order of DCERPC

    /// One of a field's values.
    View field(Buffer buffer, size_t number = 0) const {
        const Head::Value *value = head ? head->find(buffer, number) : nullptr;
        if (!value)
            return {{}, 0, 0, head ? Edge::closed : fields_edge, Source::head};
        return {head->bytes_of(*value), 0, 0, Edge::closed, Source::head, true};
    }
    View of(Buffer buffer, size_t number = 0) const {
        return is_field(buffer) ? field(buffer, number) : (*this)[buffer];
    }
    /// Only for a buffer that is not a field.
    View &operator[](Buffer buffer) { return buffers[static_cast<size_t>(buffer)]; }
    const View &operator[](Buffer buffer) const { return buffers[static_cast<size_t>(buffer)]; }
};

/// The ways to read one message: one set of views for each position that may count as its start. A
/// rule needs to match in only one of them.
struct Interpretations {
    enum Start : uint8_t {
        turn,    ///< where its bytes began
        inner,   ///< where its HTTP head or its sender's latest write began, if that is later
        earlier, ///< where the turns began that it may continue
        lines,   ///< inline: where the kept bytes begin, if a turn among them has ended a line
        count
    };

    std::array<const Views *, count> views{}; ///< null where there is no such start
    bool inner_is_write = false;
    /// Inline, how far the message had gone to its receiver before this packet, if at all.
    std::optional<Positions> forwarded{};
};

} // namespace weir::detect::rules
