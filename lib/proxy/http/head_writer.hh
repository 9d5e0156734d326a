// Writes the heads of HTTP/1.1 messages anew, from what the stages have seen.
#pragma once

#include "proxy/http/body_codec.hh"
#include "proxy/http/status.hh"

namespace weir::proxy {

/// Each returns the writer for the body. `closes` adds `Connection: close`.
///
/// `default_host` is for a request that has none.
BodyWriter write_request(const HttpRequest &request, std::string_view default_host, bool closes,
                         Slices &output);

/// What the client said of the reply that it expects.
struct ReplyForm {
    unsigned version = 11;
    bool is_to_head = false;
    bool closes = false;
};
/// Sets `form.closes` if only the end of the connection can end the body.
BodyWriter write_reply(const HttpReply &reply, ReplyForm &form, Slices &output);

} // namespace weir::proxy
