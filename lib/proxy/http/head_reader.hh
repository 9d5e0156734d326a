// Reads the heads of HTTP/1 messages. It refuses whatever two parsers might read differently.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy {

/// Finds the empty line that ends a head. It looks at each byte once, however the bytes arrive.
class HeadScanner {
  public:
    /// The size of the head at the front of the input, or 0 if it is not complete. Throws
    /// `HttpError`. After a head the scanner is ready for the next.
    size_t scan(const Slices &input, size_t max_size, bool allows_bare_lf = false);
    bool has_begun() const { return _scanned != 0; }

  private:
    uint32_t _scanned = 0;
    uint32_t _line_start = 0;
    char _previous = 0;
};

/// Moves the first bytes of the input to memory of the arena.
std::string_view take_text(Slices &input, size_t size, std::pmr::memory_resource &arena);

/// The same for a head, in which it puts a CR before each LF that lacks one.
std::string_view take_head_with_crlf(Slices &input, size_t size, std::pmr::memory_resource &arena);

/// What a head says of its body and its connection.
struct Framing {
    std::optional<uint64_t> length;
    std::optional<std::string_view> host;
    /// It is empty unless `Connection` names it too.
    std::string_view upgrade;
    unsigned version = 11;
    bool is_chunked = false;
    bool keeps_alive = false;
    bool expects_continue = false;
};

struct StatusLine {
    unsigned status;
    std::string_view reason;
};

/// Each of these takes text that ends with an empty line and outlives the fields. They throw
/// `HttpError`.
Framing parse_request(std::string_view head, HttpRequest &request, size_t max_fields);
Framing parse_reply(std::string_view head, StatusLine &line, Headers &headers);
void parse_trailers(std::string_view text, Headers &trailers);

} // namespace weir::proxy
