// Makes an `HttpMessage` of a list of HTTP/2 headers, so that all that reads HTTP/1 can read it.
#pragma once

#include "proto/http/framing.hh"
#include "proto/http/message.hh"

namespace weir::proto {

class Http2HeadWriter {
  public:
    void add(std::string_view name, std::string_view value);
    /// The bytes of the head so far.
    size_t size() const { return _lines.size(); }
    /// Whether a header has a byte that would end its line in HTTP/1, which receivers must refuse.
    bool is_malformed() const { return _is_malformed; }
    bool has(std::string_view name) const { return find(name) != nullptr; }
    /// Returns the message, which owns its bytes, and starts afresh.
    HttpMessage finish(bool is_request);
    void clear();

  private:
    struct Header {
        HeadSpan name, value;
    };

    const Header *find(std::string_view name) const;
    std::string_view value_of(std::string_view name) const;
    void write_start_line(HttpMessage &message, std::string &head) const;

    std::string _lines;
    std::vector<Header> _headers; ///< their places in `_lines`
    bool _is_malformed = false;
};

/// The codings of the message's body, whose end only the frames tell.
HttpFraming http2_framing(const HttpMessage &message);

} // namespace weir::proto
