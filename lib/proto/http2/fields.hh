// The events, fields and rule keywords of HTTP/2.
#pragma once

#include "proto/http/fields.hh"
#include "proto/http2/exchange.hh"

namespace weir::proto {

/// The first four have the numbers of HTTP/1's, since the two share their rule buffers.
namespace http2_event {
enum : uint8_t {
    request = http_event::request,
    response = http_event::response,
    body = http_event::body,
    transaction = http_event::transaction,
    client_frames,
    server_frames
};
} // namespace http2_event

/// Records are written from the whole exchange. Rule buffers read only the messages that the base
/// class points to, which are those that the event is about.
struct Http2Detail final : HttpDetail {
    Http2Detail() = default;
    /// It points to the head of `from`, and a server's to its request too. The client is `to_server`.
    Http2Detail(std::shared_ptr<const Http2Exchange> known, Direction from);

    HttpDetail &copy(Arena &arena) const override { return arena.make<Http2Detail>(*this); }

    std::shared_ptr<const Http2Exchange> exchange;
    std::shared_ptr<const Http2Block> block; ///< keeps a message alive that the exchange may lack
    Direction sender = to_server;
};

Schema http2_schema();
const Protocol &http2_protocol();

} // namespace weir::proto
