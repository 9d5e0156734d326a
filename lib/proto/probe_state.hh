// Decides where in a stream, and for which protocols, the probes are asked.
#pragma once

#include <array>

#include "weir/protocol.hh"

namespace weir::proto {

/// A bit for each protocol of the registry.
using ProtocolSet = uint32_t;
static_assert(sizeof(ProtocolSet) * 8 >= max_protocols);

/// All zero is a new stream. Each protocol is asked about the first bytes that it could be shown in
/// each direction. One that answers `more` is asked again at each turn and after each gap.
class ProbeState {
  public:
    /// The search ends after this many turns or datagrams, or this many bytes in one direction.
    static constexpr unsigned most_turns = 16;
    static constexpr uint32_t most_bytes = 64 << 10;

    struct Question {
        ProtocolSet protocols;
        Opening::Kind kind;
        unsigned number;
    };

    /// Notes the next bytes of a stream, and says which of the `candidates` to ask about them.
    Question next_chunk(Direction direction, const Chunk &chunk, bool is_midstream,
                        ProtocolSet candidates) {
        Side &side = _sides[direction];
        const bool is_first = side.bytes == 0;
        const bool is_new_turn = is_first || _speaker != direction;
        _speaker = direction;
        candidates &= ~side.ruled_out;
        const bool is_late = side.bytes > most_bytes || (is_new_turn && _turns == most_turns);
        side.bytes = std::min<uint64_t>(side.bytes + chunk.bytes.size, most_bytes + 1);
        _turns += is_new_turn && _turns < most_turns;
        if (is_late)
            rule_out(candidates & side.asked);
        if (is_late || !(is_new_turn || chunk.gap != 0))
            candidates &= ~side.asked;
        // A protocol that a subscriber has only now asked for has missed the earlier bytes.
        const bool has_missed =
            chunk.gap != 0 || (is_first ? is_midstream : (candidates & ~side.asked) != 0);
        side.asked |= candidates;
        const Opening::Kind kind = has_missed ? Opening::midstream
                                   : is_first ? Opening::start
                                              : Opening::turn;
        return {candidates, kind, _turns - 1U};
    }

    Question next_datagram(ProtocolSet candidates) {
        if (_turns == most_turns)
            rule_out(candidates);
        _turns += _turns < most_turns;
        return {candidates & ~ruled_out(), Opening::datagram, _turns - 1U};
    }

    void rule_out(Direction direction, ProtocolSet protocols) {
        _sides[direction].ruled_out |= protocols;
    }
    void rule_out(ProtocolSet protocols) {
        rule_out(to_server, protocols);
        rule_out(to_client, protocols);
    }
    /// The next bytes of this direction are treated like the first of a stream.
    void start_again(Direction direction) {
        _sides[direction] = {};
        _turns = 0;
    }

    ProtocolSet ruled_out(Direction direction) const { return _sides[direction].ruled_out; }
    ProtocolSet ruled_out() const { return ruled_out(to_server) & ruled_out(to_client); }

  private:
    struct Side {
        ProtocolSet asked;
        ProtocolSet ruled_out;
        uint32_t bytes; ///< so far, up to just over `most_bytes`
    };

    std::array<Side, 2> _sides;
    uint8_t _turns;
    Direction _speaker;
};

} // namespace weir::proto
