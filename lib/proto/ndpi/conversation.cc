#include "proto/ndpi/conversation.hh"

#include "proto/ndpi/openings.hh"

namespace weir::proto {

void Conversation::add(Direction direction, const Chunk &chunk, uint64_t acked) {
    Side &side = _sides[direction];
    side.closed |= chunk.offset != side.bytes.size();
    if (side.closed)
        return;
    side.bytes += chunk.bytes.first(max_stream - side.bytes.size()).text();
    side.closed = side.bytes.size() == max_stream;
    side.acked = acked;
}

std::optional<Conversation::Message> Conversation::next() {
    for (;;) {
        const Direction speaker = _turn;
        const Side &side = _sides[speaker];
        const Side &other = _sides[opposite(speaker)];
        const std::string_view waiting = side.waiting().substr(0, max_message);
        const std::optional<size_t> framed = framed_length(waiting);
        // An answer to what was already taken comes before the speaker's later bytes.
        const bool answered = !other.waiting().empty();
        const bool overtaken = answered && other.acked <= side.taken && side.acked > other.taken;
        if (overtaken) {
            _turn = opposite(speaker);
            continue;
        }
        if (framed > 0U)
            return take(speaker, *framed);

        const bool caught_up = answered && !framed && side.bytes.size() >= other.acked;
        size_t length = waiting.size();
        if (caught_up && other.acked > side.taken)
            length = std::min<size_t>(length, other.acked - side.taken);
        const bool is_buffer_full = other.waiting().size() >= max_message;
        if (!caught_up && !side.closed && !is_buffer_full && length < max_message)
            return std::nullopt;
        if (length != 0)
            return take(speaker, length);
        if (!answered)
            return std::nullopt;
        _turn = opposite(speaker);
    }
}

Conversation::Message Conversation::take(Direction direction, size_t length) {
    Side &side = _sides[direction];
    const Message message{direction, side.waiting().substr(0, length)};
    side.taken += length;
    return message;
}

} // namespace weir::proto
