// Keeps a response behind its request when the capture has lost packets.
#pragma once

#include <list>
#include <string>

#include "base/ascii.hh"
#include "weir/event.hh"

namespace weir::proto {

/// The bytes behind a hole wait for a while, and meanwhile the other direction runs ahead of them. So
/// a chunk that acknowledges bytes which have not been read waits here until they have.
///
/// `read(direction, chunk)` gets each chunk in its turn. It may get one with a gap and no bytes.
class TurnOrder {
  public:
    /// Whether a chunk of this direction must wait because earlier ones do.
    bool holds(Direction direction) const { return !_waiting.empty() && _direction == direction; }
    bool empty() const { return _waiting.empty(); }
    size_t footprint() const { return _footprint; }

    /// The chunk waits until the other stream has reached `acknowledged`. All chunks that wait must
    /// be of one direction.
    void hold(Direction direction, const Chunk &chunk, uint64_t acknowledged) {
        _direction = direction;
        _waiting.push_back(
            {std::string(chunk.bytes.text()), chunk.offset, chunk.gap, acknowledged});
        _footprint += overhead + chunk.bytes.size;
    }

    /// Reads a chunk of the other direction, with each waiting chunk at its place in it.
    template <typename Read>
    void pass(Direction direction, Chunk rest, Read &&read) {
        while (!_waiting.empty() &&
               _waiting.front().acknowledged <= rest.offset + rest.bytes.size) {
            const uint64_t place = std::max(_waiting.front().acknowledged, rest.offset);
            const Bytes part = rest.bytes.first(place - rest.offset);
            if (!part.empty() || rest.gap != 0)
                read(direction, Chunk{part, rest.offset, rest.gap});
            rest = {rest.bytes.after(part.size), place, 0};
            release_first(read);
        }
        if (!rest.bytes.empty() || rest.gap != 0)
            read(direction, rest);
    }

    template <typename Read>
    void release_all(Read &&read) {
        while (!_waiting.empty())
            release_first(read);
    }

  private:
    struct Waiting {
        std::string bytes;
        uint64_t offset;
        uint64_t gap;
        uint64_t acknowledged;
    };
    static constexpr size_t overhead = sizeof(Waiting) + 48;

    template <typename Read>
    void release_first(Read &read) {
        const Waiting &first = _waiting.front();
        read(_direction, Chunk{ascii::bytes_of(first.bytes), first.offset, first.gap});
        _footprint -= overhead + first.bytes.size();
        _waiting.pop_front();
    }

    std::list<Waiting> _waiting;
    size_t _footprint = 0;
    Direction _direction = to_server;
};

} // namespace weir::proto
