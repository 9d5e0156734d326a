// The protocol data units of DCE 1.1 RPC, chapter 12: version 5 on connections, and 4 in datagrams.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "weir/bytes.hh"

namespace weir::proto {

namespace dcerpc_type {
enum : uint8_t {
    request = 0,
    response = 2,
    fault = 3,
    reject = 6,
    bind = 11,
    bind_ack,
    bind_nak,
    alter_context,
    alter_context_response,
    auth3,
    last = 20
};
}

/// In the order in which it is written.
using Uuid = std::array<uint8_t, 16>;
std::string uuid_text(const Uuid &uuid);
std::optional<Uuid> parse_uuid(std::string_view text);

struct DcerpcInterface {
    Uuid uuid{};
    uint16_t major = 0;
    uint16_t minor = 0;
};

/// A number that a client proposes for an interface, and the server's answer to that.
struct DcerpcContext {
    static constexpr uint16_t accepted = 0;

    uint16_t id = 0;
    DcerpcInterface interface;
    std::optional<uint16_t> result;
    uint16_t reason = 0;
};

/// It points into its bytes.
struct DcerpcPdu {
    static constexpr size_t header_size = 16;

    uint8_t type = 0;
    uint8_t minor_version = 0;
    bool is_little_endian = true;
    bool is_first = true;
    bool is_last = true;
    bool is_one_way = false; ///< a request that gets no response
    uint32_t call_id = 0;    ///< in a datagram, the sequence number
    uint16_t opnum = 0;
    uint16_t context_id = 0;
    /// What follows the fixed header of a request or a response. Around the stub data it may have an
    /// object's UUID, and padding with an authentication trailer.
    Bytes body;
    Bytes stub;
    /// The proposals of a bind or an alter_context, or the results in the answer to one.
    std::vector<DcerpcContext> contexts;

    // Only datagrams have these.
    std::optional<Uuid> activity;
    std::optional<DcerpcInterface> interface;
    uint16_t fragment_number = 0;

    /// Whether the bytes, however few, could begin a PDU on a connection.
    static bool may_begin(Bytes start);
    /// Whether a PDU of a stream or a datagram declares ASCII and IEEE numbers, as real ones do.
    static bool has_usual_representation(Bytes wire);
    /// The size of the PDU on a connection, if this is its header.
    static std::optional<size_t> size_of(Bytes header, bool is_search);
    /// The bytes have the size that `size_of` gave. The result is empty if they are malformed.
    static std::optional<DcerpcPdu> parse(Bytes wire);
    static std::optional<DcerpcPdu> parse_datagram(Bytes wire);

    bool proposes_contexts() const {
        return type == dcerpc_type::bind || type == dcerpc_type::alter_context;
    }
    bool answers_proposal() const {
        return type == dcerpc_type::bind_ack || type == dcerpc_type::bind_nak ||
               type == dcerpc_type::alter_context_response;
    }
};

} // namespace weir::proto
