// Reads the head of one HTTP message, line by line.
#pragma once

#include "proto/http/framing.hh"
#include "proto/http/message.hh"

namespace weir::proto {

/// One header, with any lines that continue it.
struct HttpField {
    explicit HttpField(std::string_view lines);
    std::string_view name, value;
};

class HttpHeadReader {
  public:
    enum class Progress : uint8_t { more, start_line, done, oversized };

    void start(Direction direction, uint64_t offset);
    /// Consumes input up to the end of the start line, which the caller must then `accept` or give
    /// up, and on later calls up to the end of the head.
    Progress read(std::string_view &input, size_t limit);
    /// Parses what was read as a start line, without its first `skipped` bytes.
    bool accept(bool as_request, size_t skipped = 0);
    /// Turns this into the empty head of an HTTP/0.9 response.
    void omit();
    /// Ends an accepted head where it stands.
    void truncate();

    bool accepted() const { return _line_begin != 0; }
    /// Whether every field so far is well formed.
    bool regular() const { return _regular; }
    /// An HTTP/0.9 request, which is over with its first line.
    bool simple() const { return _simple; }
    HttpMessage &message() { return _message; }
    const HttpMessage &message() const { return _message; }
    const HttpFraming &framing() const { return _framing; }

  private:
    bool accept_request(std::string_view line);
    bool accept_status(std::string_view line);
    void end_field(size_t end);
    void add_field(std::string_view lines);
    void finish(std::string_view blank_line);
    HttpMessage::Span span_of(std::string_view part) const;

    HttpMessage _message;
    HttpFraming _framing;
    size_t _line_begin = 0;
    size_t _field_begin = 0;
    bool _simple = false;
    bool _folded = false; ///< the current field has more than one line
    /// Every field so far is well formed. Receivers differ on what they make of one that is not,
    /// and some ignore all that follow it.
    bool _regular = true;
};

} // namespace weir::proto
