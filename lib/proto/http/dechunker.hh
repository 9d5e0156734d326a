// Takes the chunk framing off an HTTP body.
#pragma once

#include <cstdint>
#include <string_view>

namespace weir::proto {

/// It accepts whatever curl, nginx or Python accepts, and notes where they disagree.
class Dechunker {
  public:
    /// Consumes one byte of framing, or else data, which it returns. `input` must not be empty.
    std::string_view read(std::string_view &input);
    /// Passes over lost bytes. False if they may have held framing.
    bool skip(uint64_t count);

    bool finished() const { return _state == State::finished; }
    bool corrupt() const { return _state == State::corrupt; }
    /// The last chunk is over, and its trailers are not.
    bool in_trailers() const { return _state == State::before_trailer || _state == State::trailer; }
    /// How many lines with a size have ended.
    uint64_t chunks() const { return _chunks; }
    /// There was a chunk extension or a trailer.
    bool saw_metadata() const { return _saw_metadata; }
    /// A size was followed by text that is no extension, which only some receivers accept.
    bool saw_junk() const { return _saw_junk; }
    /// Receivers that accept the framing so far take different data from it.
    bool ambiguous() const { return _ambiguous; }

  private:
    enum class State : uint8_t {
        before_size,
        size,
        after_size,
        extension,
        data,
        after_data,
        before_trailer,
        trailer,
        finished,
        corrupt
    };

    void read_framing(char byte);
    void read_size(char byte);
    void read_after_size(char byte);
    void read_after_data(char byte);
    void begin_data();
    void check_alternative_size(std::string_view data);

    /// The bytes left in the current chunk or, in a size line, the size read so far.
    uint64_t _left = 0;
    uint64_t _chunks = 0;
    /// After a bare line feed, Python reads a shorter chunk than other receivers. This is the value
    /// of `_left` at which it expects the next size line, or 0.
    uint64_t _alternative_at = 0;
    uint64_t _alternative_size = 0;
    uint8_t _digits = 0;
    uint8_t _bytes_after_data = 0; ///< before the line feed
    State _state = State::before_size;
    bool _after_bare_line_feed = false;
    bool _saw_metadata = false;
    bool _saw_junk = false;
    bool _ambiguous = false;
};

} // namespace weir::proto
