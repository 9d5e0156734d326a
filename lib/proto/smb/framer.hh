// Cuts one direction of a connection into NetBIOS session frames (RFC 1002), and those into messages.
#pragma once

#include "proto/cow_buffer.hh"
#include "weir/bytes.hh"

namespace weir::proto {

/// It gathers only the *head* of each message, and passes on the rest as that arrives. Each command of
/// an SMB 2 compound is a message of its own.
class SmbFramer {
  public:
    /// The first byte of a message.
    enum Kind : uint8_t { compressed = 0xFC, encrypted, smb2, smb1 };
    enum class Found : uint8_t {
        nothing,  ///< the input is used up
        head,     ///< see `bytes` and `message_size`
        rest,     ///< `bytes` has more of the message
        malformed ///< no frame or message begins where one must, so the framer now searches
    };
    struct Loss {
        uint64_t in_rest;  ///< the bytes of the present message that were lost
        bool has_messages; ///< whether others were lost too
    };

    /// Whether the bytes, however few, could begin a stream.
    static bool may_begin(Bytes start);

    Found read(std::string_view &input);
    /// They last until the next call.
    Bytes bytes() const { return _found; }
    size_t message_size() const { return _message_size; }

    /// Bytes were lost. `UINT64_MAX` stands for an unknown number.
    Loss skip(uint64_t gap);
    /// Call it before the input goes away.
    void keep() { _buffer.keep(); }
    bool is_searching() const { return _step == Step::search; }
    size_t footprint() const { return _buffer.footprint(); }

  private:
    enum class Step : uint8_t { frame, head, head_found, rest, search };

    Found read_frame_header();
    Found read_head(std::string_view &input);
    Found fail();

    CowBuffer _buffer;
    Bytes _found;
    size_t _frame_left = 0; ///< what the frame has from the head on, or after the rest
    size_t _message_size = 0;
    size_t _rest_size = 0;
    Step _step = Step::frame;
};

} // namespace weir::proto
