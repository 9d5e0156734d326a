// An HTTP body as Snort's rules read it, with UTF-16 and UTF-32 text narrowed to one byte for each
// character.
#pragma once

#include <utility>

#include "base/ascii.hh"
#include "detect/rules/wide_text.hh"
#include "proto/message_listener.hh"

namespace weir::detect::rules {

/// `add` and `finish` pass their output to `deliver(const BodyPiece &)`, with offsets in the
/// narrowed text.
class NarrowedBody {
  public:
    /// `storage` is scratch space.
    template <typename Deliver>
    void add(const BodyPiece &piece, std::string_view content_type, bool is_request,
             std::string &storage, Deliver &&deliver) {
        const Chunk &chunk = piece.chunk;
        if (!_is_open || chunk.offset < _wide_size) {
            finish(deliver);
            // A request's text is narrowed only if it says that it is wide. Servers do not guess.
            _text.start(content_type, !is_request);
            _is_open = true;
            _wide_size = _size = _gap = 0;
        }
        if (const uint64_t lost = chunk.offset - _wide_size; lost != 0) {
            give(_text.flush(), deliver);
            _text.skip(lost);
            _size += lost;
            _gap += lost;
        }
        _wide_size = chunk.offset + chunk.bytes.size;
        _stream_end = piece.stream_end;
        _is_verbatim = piece.verbatim;
        give(_text.narrow(chunk.bytes.text(), storage), deliver);
    }

    /// The body is over, so the bytes that were held back to guess its form are passed on.
    template <typename Deliver>
    void finish(Deliver &&deliver) {
        if (std::exchange(_is_open, false))
            give(_text.flush(), deliver);
    }
    /// Forgets a body whose end was never seen.
    void abandon() { _is_open = false; }

  private:
    template <typename Deliver>
    void give(std::string_view text, Deliver &deliver) {
        if (text.empty())
            return;
        const Chunk chunk{ascii::bytes_of(text), _size, std::exchange(_gap, 0)};
        _size += text.size();
        deliver(BodyPiece{chunk, _stream_end, _is_verbatim && !_text.is_wide()});
    }

    WideText _text;
    uint64_t _wide_size = 0; ///< of the body so far, with lost bytes
    uint64_t _size = 0;      ///< the size of the body so far, after narrowing
    uint64_t _gap = 0;       ///< bytes lost since the last piece that was passed on
    uint64_t _stream_end = 0;
    bool _is_verbatim = false;
    bool _is_open = false;
};

} // namespace weir::detect::rules
