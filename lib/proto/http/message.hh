// The head of an HTTP request or response.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/cow_buffer.hh"
#include "proto/http/header_index.hh"
#include "proto/http/target.hh"
#include "weir/event.hh"

namespace weir::proto {

/// A part that the message lacks is empty. The parts are those of Snort 2.9's `http_inspect` with
/// its stock snort.conf. Those that differ from the bytes on the wire are made when first asked for.
class HttpMessage {
  public:
    Direction direction = to_server; ///< of its stream
    uint32_t transaction = 0;        ///< from 0; a response has the number of its request
    /// The first `transaction` in the tunnel that carries it, or 0 outside a tunnel.
    uint32_t first_transaction = 0;
    uint64_t begin = 0;     ///< the stream offset of the start line
    unsigned status = 0;    ///< of a response; 0 if it is not a number
    bool truncated = false; ///< a gap, the stream's end or the size limit cut the head
    /// This is not a real message. Its body holds bytes that followed the end of a response. Its
    /// head is empty, or repeats that response's head if the response was not allowed a body.
    bool stray = false;
    /// A response whose request is yet to come, since the capture has the two out of order.
    bool precedes_request = false;
    /// A response whose request is not known. It has a transaction number of its own.
    bool unpaired = false;
    /// A response that follows lost messages, so it may answer another request than it seems to.
    bool is_pairing_uncertain = false;

    /// Its number in records. HTTP inside a tunnel is a connection of its own, so it counts from 0.
    uint32_t tx_id() const { return transaction - first_transaction; }
    /// Requests go `to_server`, unless the client and server of a midstream flow were guessed
    /// wrongly.
    bool is_request() const { return _is_request; }
    /// The head of an HTTP/2 message is written out as HTTP/1 would have it, with a line for each
    /// pseudo-header too.
    bool is_http2() const { return _is_http2; }
    /// `100 Continue` and the like: another response to the same request follows.
    bool is_interim() const { return status / 100 == 1 && status != 101; }
    /// The start line, the headers and the blank line, as they were sent.
    std::string_view head() const { return _head.text(); }
    /// The stream offset just past the head.
    uint64_t head_end() const { return begin + _head.size(); }

    /// Without its line break.
    std::string_view start_line() const;
    /// All of the head that follows the start line and its line break.
    std::string_view header_lines() const { return head().substr(_line_size); }

    std::string_view method() const { return part(_method); }
    std::string_view raw_uri() const { return part(_uri); }
    RequestTarget target() const;
    /// See `normalize_uri`.
    std::string_view uri() const;
    /// As in `HTTP/1.1`. HTTP/0.9 has none.
    std::string_view version() const { return part(_version); }
    std::string_view status_code() const { return part(_status_code); }
    std::string_view status_message() const { return part(_status_message); }

    /// From the first header through the blank line. A response's begins with the line break of
    /// its status line, as in Snort.
    std::string_view raw_headers() const { return head().substr(_headers_begin); }
    /// `raw_headers` without the values of its cookies.
    std::string_view headers() const;
    /// The values of every `Cookie` of a request or `Set-Cookie` of a response, with nothing
    /// between them.
    std::string_view raw_cookies() const;
    /// The stock snort.conf does not decode cookies, so this is `raw_cookies`.
    std::string_view cookies() const { return raw_cookies(); }
    std::string_view content_type() const { return part(_content_type); }
    /// The value of the first header of this name, in any letter case.
    std::string_view header(std::string_view name) const;
    const HeaderIndex &index() const;
    /// The header in which this kind of message has its cookies.
    std::string_view cookie_name() const { return _is_request ? "cookie" : "set-cookie"; }
    /// The header in which this request names its host.
    std::string_view host_header_name() const;

    /// Copies any borrowed bytes, so that the message can outlive the input that it was read from.
    void keep() { _head.keep(); }
    size_t footprint() const;

  private:
    friend class HttpHeadReader;
    friend class Http2HeadWriter;

    using Span = HeadSpan;
    std::string_view part(Span span) const { return span.in(head()); }
    /// Empties it, and keeps its buffers.
    void reset(Direction sender, uint64_t offset);

    CowBuffer _head;
    Span _method, _uri, _version, _status_code, _status_message, _content_type;
    uint32_t _headers_begin = 0;
    uint32_t _line_size = 0; ///< of the start line with its line break
    bool _is_request = true;
    bool _is_http2 = false;
    std::vector<Span> _cookies;
    // Each is empty until it is needed.
    mutable HeaderIndex _index;
    mutable std::string _normal_uri, _cookieless_headers, _joined_cookies;
};

struct HttpHost {
    std::string name;  ///< in lower case
    uint16_t port = 0; ///< 0 if none is given
};

/// From an absolute URI or the target of CONNECT, as servers have it, and otherwise from `Host`.
HttpHost host_of(const HttpMessage &request);
uint16_t port_of(const HttpMessage &request);

} // namespace weir::proto
