// The rules of HTTP for a stage that changes a reply's body, from RFC 9110, section 7.7.
#pragma once

#include "weir/http_head.hh"

namespace weir::proxy {

/// The reply's `Content-Type` in lower case, without its parameters.
std::string media_type(const HttpReply &reply);

/// The size of the reply's body, if its head tells that or all of it waits with the head.
std::optional<uint64_t> body_size(const Exchange &x);

/// Whether the request has no `no-transform`, and is not of HTTP/1.0, where a body without a length
/// would look whole if it were cut short.
bool accepts_changed_body(const HttpRequest &request);
/// Whether the request lets its reply be changed: it accepts a changed body, and asks for no range.
bool allows_transform(const HttpRequest &request);
/// Whether the reply has a whole body, with no `no-transform`, no content coding, and no digest or
/// signature that a change would break.
bool allows_transform(const HttpReply &reply);

/// Makes a head true for a body that differs from the server's. It clears the length, weakens the
/// `ETag`, and tells the client not to resume the download with a range of the server's body.
void mark_transformed(HttpReply &reply);
/// For a 304. If the client holds the weak form of the reply's `ETag`, it has a transformed body.
/// This then weakens the tag, so that the client does not store the strong one, and returns true.
bool keep_weak_tag(const HttpRequest &request, HttpReply &reply);
/// Adds a field's name to `Vary`, unless that covers it.
void add_vary(HttpReply &reply, std::string_view name);
/// Keeps shared caches from giving other clients a body that was made for one client's link.
void make_private(HttpReply &reply);

} // namespace weir::proxy
