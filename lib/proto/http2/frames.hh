// Cuts one direction of an HTTP/2 connection into frames (RFC 9113, section 4).
#pragma once

#include <array>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::proto {

struct Http2Frame {
    enum Type : uint8_t {
        data,
        headers,
        priority,
        rst_stream,
        settings,
        push_promise,
        ping,
        goaway,
        window_update,
        continuation
    };
    enum Flag : uint8_t {
        end_stream = 1,
        ack = 1,
        end_headers = 4,
        padded = 8,
        has_priority = 0x20
    };

    static constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    static constexpr size_t header_size = 9;
    static constexpr size_t setting_size = 6;
    static constexpr size_t priority_size = 5;

    /// A stream's number or a window's increment, whose first bit is reserved.
    static uint32_t be31(Bytes bytes, size_t at) { return bytes.be32(at) & INT32_MAX; }

    bool has(Flag flag) const { return (flags & flag) != 0; }
    bool carries_headers() const {
        return type == headers || type == push_promise || type == continuation;
    }
    /// How many bytes of a HEADERS or PUSH_PROMISE frame's content come before its header block.
    size_t block_offset() const {
        return type == push_promise ? 4 : has(has_priority) ? priority_size : 0;
    }
    /// Whether its length and its stream are allowed for its type. Any unknown type is allowed.
    bool is_valid() const;

    uint32_t length = 0;
    uint32_t stream = 0;
    uint8_t type = data;
    uint8_t flags = 0;
};

/// It keeps no payload, and the frames that it finds do not depend on how the stream is cut.
class Http2FrameReader {
  public:
    enum class Start : uint8_t {
        preface,  ///< the client's preface comes first
        settings, ///< a SETTINGS frame comes first
        frame,    ///< any frame comes first
        either,   ///< the preface or any usual frame comes first
        search    ///< the next frame may begin anywhere
    };
    enum class Found : uint8_t {
        nothing,     ///< the input is used up
        preface,     ///< the client's preface is whole
        other,       ///< the stream does not start as it must, so a search begins
        header,      ///< a frame begins
        content,     ///< a piece of its payload, without any padding
        bad_padding, ///< it has more padding than payload, so it is read as if it had none
        end,         ///< the frame is over
        lost         ///< the latest frames were wrong guesses, so the search goes on
    };
    struct Loss {
        uint64_t content; ///< bytes of the present frame's content
        bool has_frames;  ///< it reaches beyond that frame, so the next one is searched for
    };

    void start(Start start);
    void stop() { _state = State::stopped; }
    /// If a SETTINGS frame must come first, any other frame may from now on.
    void accept_any_frame() { _start = _start == Start::settings ? Start::frame : _start; }
    /// Call it until it finds nothing.
    Found read(std::string_view &input);
    /// Passes over lost bytes.
    Loss skip(uint64_t count);

    const Http2Frame &frame() const { return _frame; }
    std::string_view content() const { return _content; }
    bool is_stopped() const { return _state == State::stopped; }
    /// Whether a frame's header has been found, and its end has not.
    bool is_in_frame() const { return _state == State::pad_length || _state == State::payload; }

  private:
    enum class State : uint8_t {
        first_byte,
        preface,
        header,
        pad_length,
        payload,
        search,
        stopped
    };

    Found read_preface(std::string_view &input);
    Found read_header(std::string_view &input);
    Found read_payload(std::string_view &input);
    bool fill_header(std::string_view &input);
    bool is_usual() const;
    bool may_be_first() const;
    void search();

    Http2Frame _frame;
    std::string_view _content;
    uint32_t _left = 0; ///< bytes of the payload, with its padding
    std::array<uint8_t, Http2Frame::header_size> _header{};
    uint8_t _filled = 0; ///< bytes of the header or of the preface
    uint8_t _padding = 0;
    uint8_t _doubt = 0; ///< how many more frames must be usual ones
    State _state = State::first_byte;
    Start _start = Start::either;
    bool _has_frames = false;
};

} // namespace weir::proto
