// Divides the two streams of a connection into SIP messages.
#pragma once

#include "proto/sip/message.hh"
#include "weir/protocol.hh"

namespace weir::proto {

/// Raises the event of a message whose text lasts until the subscribers have run.
void raise_sip_message(SipMessage message, Direction direction, ParserContext &context);

/// See `SessionParser` for its calls.
class SipSession {
  public:
    static constexpr size_t longest_message = 256 << 10;

    void data(Direction direction, const Chunk &chunk, ParserContext &context);
    void close(Direction direction, const Chunk &, ParserContext &context) {
        end_message(direction, context);
    }
    void end(ParserContext &context) {
        end_message(to_server, context);
        end_message(to_client, context);
    }

    /// A message is not kept once it has been raised.
    const SipMessage *latest(Direction) const { return nullptr; }
    bool is_confirmed() const { return _is_confirmed; }
    void resume(bool is_confirmed) {
        _is_confirmed = is_confirmed;
        _sides[to_server].is_searching = _sides[to_client].is_searching = true;
    }
    void list_open_files(std::vector<StreamId> &) const {}
    void clear() { *this = {}; }
    size_t footprint() const {
        return _sides[to_server].text.capacity() + _sides[to_client].text.capacity();
    }

  private:
    enum class Place : uint8_t { start_line, headers, body };

    struct Side {
        std::string text;
        uint64_t body_left = 0;
        size_t line_size = 0; ///< of the present line, without carriage returns
        Place place = Place::start_line;
        bool is_searching = false; ///< for a start line, after a gap or a fault
        bool is_truncated = false;
    };

    void keep(Side &side, std::string_view bytes, ParserContext &context) const;
    /// These two return false if the stream is of another protocol.
    bool read_line(Direction direction, std::string_view &input, ParserContext &context);
    bool end_start_line(Side &side, ParserContext &context);
    void end_message(Direction direction, ParserContext &context);

    std::array<Side, 2> _sides;
    bool _is_confirmed = false;
};

} // namespace weir::proto
