// Who sent a request, and how to ask the server for something else in that client's name.
#pragma once

#include <optional>
#include <string>

#include "weir/http_head.hh"

namespace weir::proxy::hls {

/// The key of a request's viewer. It consists of the client's address, the scheme, the host, the
/// credentials and the cookies. With a `reply`, the cookies are those that the client has after it.
std::string viewer_key(Exchange &x, const Headers &request_fields, std::string_view host,
                       const HttpReply *reply = nullptr);

/// Sends GET requests with the host and the fields that the client's own request had when it arrived.
class SubRequests {
  public:
    /// A server that takes longer would hold the client up for more than a switch can gain.
    static constexpr Time timeout = 2 * second;

    SubRequests(Exchange &x, const HttpRequest &request);

    std::string_view host() const { return _host; }
    const Headers &fields() const { return _fields; }

    /// The stage's `resume` is called when it has ended. Only one may be under way.
    void get(Exchange &x, std::string target);
    /// Whether `resume` has been called for the request, and not for a timer.
    bool has_ended() const { return _answer.status != unanswered; }
    /// Whether the server could not be reached, or took too long.
    bool has_failed() const { return _answer.status == 0; }
    /// The body of a 200 that may be transformed.
    std::optional<std::string> take_body(Exchange &x);

  private:
    static constexpr unsigned unanswered = 1;

    std::string_view _host;
    Headers _fields;
    Answer _answer;
};

} // namespace weir::proxy::hls
