#include "proto/ndpi/evidence.hh"

#include <ndpi_api.h>

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <string_view>

namespace weir::proto {
namespace {

struct Message {
    Bytes bytes;
    Bytes previous; ///< the first bytes of its sender's previous message, or zeros
    bool is_tcp;

    bool has_at(size_t offset, std::string_view text) const {
        return bytes.after(offset).first(text.size()).text() == text;
    }
    bool starts_with_any(std::initializer_list<std::string_view> texts) const {
        return std::any_of(texts.begin(), texts.end(),
                           [&](std::string_view text) { return has_at(0, text); });
    }
    bool contains_any(std::initializer_list<std::string_view> texts) const {
        return std::any_of(texts.begin(), texts.end(), [&](std::string_view text) {
            return bytes.text().find(text) != std::string_view::npos;
        });
    }
};

/// Over UDP: the DHT, local discovery, or two uTP packets of one connection (BEP 5, 14 and 29).
bool shows_bittorrent(const Message &message) {
    const auto is_utp = [](Bytes header) {
        return (header[0] & 0x0f) == 1 && header[0] >> 4 <= 4 && header[1] <= 2;
    };
    const Bytes bytes = message.bytes;
    return message.is_tcp || message.starts_with_any({"d1:", "d2:", "BT-SEARCH"}) ||
           message.contains_any({"BitTorrent protocol"}) ||
           (bytes.size >= 20 && is_utp(bytes) && is_utp(message.previous) && bytes.be16(2) != 0 &&
            bytes.be16(2) == message.previous.be16(2));
}

/// A STARTUP request.
bool shows_cassandra(const Message &message) {
    return message.contains_any({"CQL_VERSION"});
}

/// A directory listing. The first bytes of a file say nothing about the protocol that carries it.
bool shows_ftp_data(const Message &message) {
    return message.starts_with_any({"drwx", "dr-x", "-rw-", "-rwx", "-r--"});
}

/// A Q.931 message behind a TPKT header.
bool shows_h323(const Message &message) {
    const Bytes bytes = message.bytes;
    return message.is_tcp && bytes.size > 8 && bytes.be16(0) == 0x0300 && bytes[4] == 8;
}

/// Stratum and its variants. Any other JSON-RPC has a "method" too.
bool shows_mining(const Message &message) {
    return message.contains_any({"\"mining.", "\"eth_submit", "\"eth_getWork\"", "\"blob\""});
}

/// An OP_QUERY or OP_MSG that has the length that it states.
bool shows_mongodb(const Message &message) {
    const Bytes bytes = message.bytes;
    const auto number_at = [&](size_t at) { return __builtin_bswap32(bytes.be32(at)); };
    return bytes.size > 16 && number_at(0) == bytes.size &&
           (number_at(12) == 2004 || number_at(12) == 2013);
}

/// The protocol's name in a CONNECT, behind a length of one or two bytes.
bool shows_mqtt(const Message &message) {
    using namespace std::string_view_literals;
    const auto has_name_at = [&](size_t at) {
        return message.has_at(at, "\0\4MQTT"sv) || message.has_at(at, "\0\6MQIsdp"sv);
    };
    return message.has_at(0, "\x10") && (has_name_at(2) || has_name_at(3));
}

bool shows_nats(const Message &message) {
    return message.starts_with_any({"INFO {", "CONNECT {"});
}

/// A client's hard reset, which TCP sends behind its length.
bool shows_openvpn(const Message &message) {
    const Bytes bytes = message.bytes.after(message.is_tcp ? 2 : 0);
    return bytes.size >= 14 && (bytes[0] == 7 << 3 || bytes[0] == 10 << 3);
}

/// The version, and then the 1,536 bytes of the handshake.
bool shows_rtmp(const Message &message) {
    return message.bytes.size >= 1537 && (message.bytes[0] == 3 || message.bytes[0] == 6);
}

/// Two packets of one source with nearby sequence numbers, much as in RFC 3550, appendix A.1.
bool shows_rtp(const Message &message) {
    const Bytes bytes = message.bytes;
    const Bytes previous = message.previous;
    if (bytes.size < 12 || bytes[0] >> 6 != 2 || previous[0] >> 6 != 2)
        return false;
    const auto step = static_cast<uint16_t>(bytes.be16(2) - previous.be16(2));
    return bytes.be32(8) == previous.be32(8) && step >= 1 && step <= 16;
}

/// The magic cookie, which TCP may send behind a length, or a binding request of RFC 3489.
bool shows_stun(const Message &message) {
    constexpr std::string_view cookie = "\x21\x12\xa4\x42";
    const Bytes bytes = message.bytes;
    return message.has_at(4, cookie) || message.has_at(6, cookie) ||
           (bytes.size >= 20 && bytes.be16(0) == 1 && bytes.be16(2) == bytes.size - 20 &&
            bytes.size % 4 == 0);
}

/// The header of a record, or a hello in the format of SSL 2.
bool shows_tls(const Message &message) {
    const Bytes bytes = message.bytes;
    if (!message.is_tcp)
        return true;
    return bytes.size >= 5 && ((bytes[0] >= 20 && bytes[0] <= 23 && bytes[1] == 3) ||
                               (bytes[0] >= 0x80 && bytes[2] == 1 && bytes[3] <= 3));
}

struct WeakDissector {
    uint16_t protocol;
    std::array<uint16_t, 2> usual_ports;
    bool (*is_shown_by)(const Message &);
};

constexpr WeakDissector weak_dissectors[] = {
    {NDPI_PROTOCOL_AFP, {548}, nullptr},
    {NDPI_PROTOCOL_BITTORRENT, {}, shows_bittorrent},
    {NDPI_PROTOCOL_CASSANDRA, {9042}, shows_cassandra},
    {NDPI_PROTOCOL_CISCOVPN, {10000}, nullptr},
    {NDPI_PROTOCOL_FTP_DATA, {20}, shows_ftp_data},
    {NDPI_PROTOCOL_H323, {1719, 1720}, shows_h323},
    {NDPI_PROTOCOL_MINING, {}, shows_mining},
    {NDPI_PROTOCOL_MONGODB, {27017}, shows_mongodb},
    {NDPI_PROTOCOL_MQTT, {1883}, shows_mqtt},
    {NDPI_PROTOCOL_NATS, {4222}, shows_nats},
    {NDPI_PROTOCOL_NOE, {32512, 32640}, nullptr},
    {NDPI_PROTOCOL_OPENVPN, {1194}, shows_openvpn},
    {NDPI_PROTOCOL_QQ, {4000, 8000}, nullptr},
    {NDPI_PROTOCOL_RTMP, {1935}, shows_rtmp},
    {NDPI_PROTOCOL_RTP, {}, shows_rtp},
    {NDPI_PROTOCOL_SFLOW, {6343}, nullptr},
    {NDPI_PROTOCOL_STUN, {3478}, shows_stun},
    {NDPI_PROTOCOL_TLS, {}, shows_tls},
    {NDPI_PROTOCOL_VIBER, {7985, 7987}, nullptr},
    {NDPI_PROTOCOL_WEBSOCKET, {}, nullptr}, // a WebSocket seen from its start is `http`
    {NDPI_PROTOCOL_Z3950, {210}, nullptr},
};
static_assert(std::size(weak_dissectors) <= 32);

bool uses_usual_port(const Flow &flow, const WeakDissector &dissector) {
    const auto &ports = dissector.usual_ports;
    return std::any_of(ports.begin(), ports.end(), [&](uint16_t port) {
        return port != 0 && (flow.key.port[0] == port || flow.key.port[1] == port);
    });
}

} // namespace

void NameEvidence::add_message(const Flow &flow, Direction direction, Bytes bytes,
                               ndpi_flow_struct &state) {
    auto &head = _heads[direction];
    const Message message{bytes, {head.data(), head.size()}, flow.key.protocol == protocol::tcp};
    for (size_t i = 0; i < std::size(weak_dissectors); ++i) {
        const WeakDissector &dissector = weak_dissectors[i];
        if ((_admitted >> i & 1) != 0)
            continue;
        if (uses_usual_port(flow, dissector) ||
            (dissector.is_shown_by && dissector.is_shown_by(message))) {
            _admitted |= 1U << i;
            NDPI_DEL_PROTOCOL_FROM_BITMASK(state.excluded_protocol_bitmask, dissector.protocol);
        } else {
            NDPI_ADD_PROTOCOL_TO_BITMASK(state.excluded_protocol_bitmask, dissector.protocol);
        }
    }
    head = {};
    std::copy_n(bytes.data, std::min(bytes.size, head.size()), head.begin());
}

} // namespace weir::proto
