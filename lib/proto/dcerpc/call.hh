// A remote procedure call, whether TCP, UDP or an SMB pipe carries it.
#pragma once

#include "proto/dcerpc/pdu.hh"
#include "weir/schema.hh"

namespace weir::proto {

/// SMB numbers its events in the same way.
namespace dcerpc_event {
enum : uint32_t { request, response, transaction };
}

/// A request or a response, in any number of fragments.
struct DcerpcMessage {
    uint8_t type = 0;
    bool is_little_endian = true;
    bool has_first_fragment = true;
    bool is_over = false;
    uint32_t fragments = 0;
    uint64_t size = 0; ///< of the bodies of its fragments
};

/// A request and its response, or a bind and its answer.
struct DcerpcCall {
    uint64_t number = 0;          ///< of the transaction, which the carrier gives it
    uint16_t carrier_command = 0; ///< the SMB command that carried its first PDU
    Direction client = to_server; ///< in which its request is sent
    uint32_t id = 0;
    uint8_t minor_version = 0;
    uint16_t context_id = 0;
    std::optional<Uuid> activity; ///< only a call in datagrams has one
    std::optional<uint16_t> opnum;
    std::optional<DcerpcInterface> interface; ///< that a request calls, if that is known
    std::vector<DcerpcContext> contexts;      ///< that a bind proposes
    /// The request is at `to_server`, and the response at `to_client`.
    std::array<std::optional<DcerpcMessage>, 2> messages;
};

/// SMB's transactions derive from it, so that the keywords of rules are written once.
struct DcerpcTransaction : Transaction {
    std::optional<DcerpcCall> call;
    /// For the events `request` and `response`: that message, with its fragments joined.
    std::optional<DcerpcMessage> message;
    std::string_view body; ///< see `DcerpcPdu::body`
    std::string_view stub;
};

} // namespace weir::proto
