// The events and fields of HTTP.
#pragma once

#include "proto/http/message.hh"
#include "proto/message_listener.hh"

namespace weir::proto {

namespace http_event {
enum : uint8_t { request, response, body, transaction, tunnel };
} // namespace http_event

struct HttpCounts {
    uint64_t requests = 0;
    uint64_t responses = 0; ///< not counting interim responses
    unsigned status = 0;    ///< of the latest final response
};

/// A `transaction` has whichever of the two messages were seen. Other events have the one that
/// they are about, and a flow's summary has its latest request.
struct HttpDetail : Transaction {
    HttpDetail() = default;
    /// It borrows the message.
    explicit HttpDetail(const HttpMessage &message) {
        (message.is_request() ? request : response) = &message;
        tx_id = message.tx_id();
        orientation = message.is_request() ? message.direction : opposite(message.direction);
    }

    /// The copy borrows the same messages.
    virtual HttpDetail &copy(Arena &arena) const { return arena.make<HttpDetail>(*this); }

    const HttpMessage *request = nullptr;
    const HttpMessage *response = nullptr;
    /// In HTTP/2: trailers or a pushed request. Only the buffers of headers read them.
    const HttpMessage *other_headers = nullptr;
    uint64_t body_size = 0;             ///< of a transaction's response; see `MessageEnd`
    const HttpCounts *counts = nullptr; ///< only in a flow's summary
};

/// A detail with its own copy of the message, both in the arena.
HttpDetail &lasting_detail(const HttpMessage &message, Arena &arena);

Schema http_schema();
const Protocol &http_protocol();

} // namespace weir::proto
