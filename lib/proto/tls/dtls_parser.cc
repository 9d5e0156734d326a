#include "proto/tls/dtls_parser.hh"

#include <algorithm>

#include "proto/tls/record.hh"

namespace weir::proto {
namespace {

struct DtlsRecord {
    /// Empty unless the bytes start with a record's header. `reader` overruns if the body is cut.
    static std::optional<DtlsRecord> read(FieldReader &reader) {
        constexpr size_t header_size = 13, sequence_size = 6;
        constexpr uint8_t last_type = 26; // the ACK of DTLS 1.3
        const bool has_header = reader.rest().size >= header_size;
        DtlsRecord record;
        record.type = reader.number(1);
        const uint16_t version = reader.number(2);
        record.epoch = reader.number(2);
        reader.bytes(sequence_size);
        record.body = reader.counted(2);
        const bool is_dtls = has_header && record.type >= tls_content::change_cipher &&
                             record.type <= last_type &&
                             (version >> 8 == 0xFE || version == TlsHello::early_dtls);
        return is_dtls ? std::optional(record) : std::nullopt;
    }

    uint8_t type = 0;
    uint16_t epoch = 0; ///< 0 until its sender encrypts
    Bytes body;
};

/// The encrypted records of DTLS 1.3 have a short header of their own.
bool has_unified_header(Bytes record) {
    return record[0] >> 5 == 1;
}

} // namespace

/// Parses one datagram. An object lives only for one call.
class DtlsParser::Reader {
  public:
    Reader(DtlsParser &parser, DtlsFlow &flow, Direction direction, TlsHandler &handler)
        : _parser(parser), _flow(flow), _side(flow._sides[direction]), _handler(handler),
          _direction(direction) {}

    /// Other protocols may share the flow, as STUN and RTP do in WebRTC, so what is no record is no fault.
    void read(Bytes payload, bool is_whole) {
        for (FieldReader reader(payload); !reader.done();) {
            if (has_unified_header(reader.rest())) {
                _side.encrypts = true;
                return;
            }
            const std::optional<DtlsRecord> record = DtlsRecord::read(reader);
            if (!record)
                return;
            if (record->epoch != 0)
                _side.encrypts = true;
            else if (reader.overran() && is_whole)
                report_malformed();
            else if (record->type == tls_content::handshake)
                read_fragments(FieldReader(record->body));
        }
    }

  private:
    void report_malformed() {
        if (!_flow.recognised())
            return;
        ++_parser._counters.malformed;
        _handler.on_anomaly(Anomaly::bad_message);
    }
    void report_unread(Anomaly anomaly) {
        ++(anomaly == Anomaly::bad_message ? _parser._counters.malformed
                                           : _parser._counters.oversized);
        _handler.on_uninspected(anomaly);
    }

    void read_fragments(FieldReader record) {
        while (!record.done()) {
            Message message{_direction, static_cast<uint8_t>(record.number(1)), 0,
                            record.number(3)};
            message.number = record.number(2);
            const uint32_t offset = record.number(3);
            const Bytes fragment = record.counted(3);
            if (record.overran() || offset + fragment.size > message.size)
                return report_malformed();
            if (is_wanted(message.type) && !fragment.empty())
                add_fragment(std::move(message), offset, fragment);
        }
    }

    bool is_wanted(uint8_t type) const {
        if (type == tls_handshake::client_hello)
            return !_flow._has_server_hello || !_side.sent_hello;
        if (type == tls_handshake::server_hello)
            return !_flow._has_server_hello;
        return type == tls_handshake::certificate && !_side.sent_certificates;
    }

    Pending &pending() {
        if (Pending *known = _parser._pending.find(_flow._pending))
            return *known;
        if (_flow._has_fragments)
            _handler.on_uninspected(Anomaly::state_evicted);
        return _parser._pending.acquire(_flow._pending) = {};
    }

    void add_fragment(Message added, uint32_t offset, Bytes fragment) {
        std::vector<Message> &messages = pending().messages;
        auto message = std::find_if(messages.begin(), messages.end(), [&](const Message &known) {
            return known.direction == added.direction && known.type == added.type &&
                   known.number == added.number && known.size == added.size;
        });
        if (message == messages.end()) {
            if (messages.size() == most_pending) {
                report_unread(Anomaly::message_limit);
                messages.erase(messages.begin());
            }
            message = messages.insert(messages.end(), std::move(added));
        }
        const uint64_t limit = message->size <= _parser._limits.head_size ? message->size : 0;
        if (const Anomaly fault = message->fragments.add(offset, fragment, limit);
            fault != Anomaly::none)
            report_unread(fault);
        while (deliver_one(messages)) {
        }
    }

    /// Certificates wait for their sender's hello, so that the events keep their order.
    bool deliver_one(std::vector<Message> &messages) {
        const auto whole =
            std::find_if(messages.begin(), messages.end(), [&](const Message &message) {
                return message.direction == _direction &&
                       message.fragments.prefix().size == message.size &&
                       (message.type != tls_handshake::certificate || _side.sent_hello);
            });
        if (whole == messages.end())
            return false;
        if (whole->type != tls_handshake::certificate)
            read_hello(whole->fragments.prefix(), whole->type == tls_handshake::client_hello);
        else if (!std::exchange(_side.sent_certificates, true))
            read_certificates(whole->fragments.prefix());
        messages.erase(whole);
        return true;
    }

    void read_hello(Bytes body, bool of_client) {
        const std::optional<TlsHello> hello =
            TlsHello::parse(body, of_client, TlsHello::Carrier::dtls);
        if (!hello)
            return report_malformed();
        if (!_flow.recognised())
            _flow._client = of_client == (_direction == to_server) ? to_server : to_client;
        if (hello->asks_retry ||
            (of_client && _side.sent_hello && hello->server_name == pending().server_name))
            return;
        _side.sent_hello = true;
        if (of_client)
            pending().server_name = hello->server_name;
        else
            _flow._has_server_hello = true;
        ++_parser._counters.messages;
        _handler.on_hello(*hello);
    }

    void read_certificates(Bytes body) {
        if (const CertificateChain chain = certificates_in(body); !chain.empty()) {
            ++_parser._counters.messages;
            _handler.on_certificates(chain, _flow.is_client(_direction));
        } else if (!_flow.is_client(_direction)) {
            report_malformed();
        }
    }

    DtlsParser &_parser;
    DtlsFlow &_flow;
    DtlsFlow::Side &_side;
    TlsHandler &_handler;
    Direction _direction;
};

size_t DtlsParser::Pending::footprint() const {
    size_t size = messages.capacity() * sizeof(Message) + server_name.capacity();
    for (const Message &message : messages)
        size += message.fragments.footprint();
    return size;
}

bool DtlsParser::may_begin(Bytes datagram) {
    if (datagram.empty() || datagram[0] != tls_content::handshake)
        return false;
    FieldReader reader(datagram);
    const std::optional<DtlsRecord> record = DtlsRecord::read(reader);
    return record && record->epoch == 0;
}

void DtlsParser::datagram(DtlsFlow &flow, Direction direction, Bytes payload, TlsHandler &handler,
                          bool is_whole) {
    constexpr uint8_t most_other_datagrams = 16;
    if (flow._finished)
        return;
    Reader(*this, flow, direction, handler).read(payload, is_whole);
    if (const Pending *pending = _pending.find(flow._pending)) {
        flow._has_fragments = !pending->messages.empty();
        _pending.touch(flow._pending);
    }
    if (!flow.recognised()) {
        // A sender cannot end the search by putting other datagrams between a hello's fragments.
        flow._finished = !flow._has_fragments && !may_begin(payload) &&
                         ++flow._datagrams == most_other_datagrams;
    } else if (flow._sides[to_server].encrypts && flow._sides[to_client].encrypts) {
        flow._finished = true;
        _pending.destroy(flow._pending);
        handler.on_encrypted();
    }
}

void DtlsParser::release(DtlsFlow &flow) {
    _pending.destroy(flow._pending);
    flow = {};
}

} // namespace weir::proto
