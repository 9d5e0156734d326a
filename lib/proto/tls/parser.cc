#include "proto/tls/parser.hh"

#include "base/ascii.hh"
#include "proto/tls/record.hh"

namespace weir::proto {
namespace {

constexpr uint8_t message_header_size = 4;
/// A handshake must begin within this many turns, and this many bytes of its stream.
constexpr uint8_t most_turns = 16;
constexpr uint64_t latest_start = 64 * uint64_t{1024};

} // namespace

/// Parses one direction of one flow. An object lives only for one call.
class TlsParser::Stream {
  public:
    Stream(TlsParser &parser, TlsFlow &flow, Direction direction, TlsHandler &handler)
        : _parser(parser), _counters(parser._counters), _flow(flow), _side(flow._sides[direction]),
          _handler(handler), _direction(direction) {}

    void read(const Chunk &chunk, bool midstream) {
        if (_side.message && !_parser._messages.find(_side.message)) {
            _handler.on_uninspected(Anomaly::state_evicted);
            drop_message();
        }
        if (chunk.gap != 0)
            skip(chunk.gap);
        else if (midstream && chunk.offset == 0)
            start_resync();
        take_turn(chunk.offset);

        std::string_view input = chunk.bytes.text();
        if (!_flow._preamble.finished(_direction))
            skip_preamble(input);
        while (!input.empty() && _side.mode != Mode::waiting && !_flow._finished) {
            if (_side.record_left == 0)
                read_header(input);
            else
                read_record(input);
        }
        if (CowBuffer *message = _parser._messages.find(_side.message)) {
            message->keep();
            _parser._messages.touch(_side.message);
        }
        if (!_flow._recognised &&
            (_flow._turns == most_turns || chunk.offset + chunk.bytes.size > latest_start))
            _flow._finished =
                std::all_of(_flow._sides.begin(), _flow._sides.end(),
                            [](const Side &end) { return end.mode == Mode::waiting; });
    }

  private:
    using Mode = TlsFlow::Mode;
    using Side = TlsFlow::Side;

    void report(uint64_t &counter, Anomaly anomaly) {
        ++counter;
        _handler.on_anomaly(anomaly);
    }

    void recognise() {
        _flow._recognised = true;
        _side.mode = Mode::sure;
    }

    void drop_message() { _parser._messages.release(_side.message); }

    void lose_place(Mode mode) {
        drop_message();
        _side.mode = mode;
        _side.record_left = _side.header_size = _side.message_header_size = 0;
        _side.message_left = 0;
        _side.lost_handshake = _side.in_ssl2_hello = false;
    }

    void start_resync() {
        lose_place(Mode::resync);
        _side.resync_bytes = 0;
    }

    void take_turn(uint64_t offset) {
        if (_flow._turns != 0 && _flow._speaker == _direction)
            return;
        _flow._speaker = _direction;
        if (_side.record_left == 0)
            _side.states = 0;
        const bool early = _flow._turns < most_turns && offset <= latest_start;
        _flow._turns += _flow._turns < most_turns;
        // A header is never split by the other end's turn, so a stale start of one is dropped.
        if ((early || _flow._recognised) &&
            (_side.mode == Mode::waiting || (_side.mode == Mode::trying && !_flow._recognised)))
            lose_place(Mode::trying);
    }

    void skip_preamble(std::string_view &input) {
        if (const size_t size = _flow._preamble.skip(_direction, input); size != 0) {
            input.remove_prefix(size);
            lose_place(Mode::trying);
        }
    }

    void skip(uint64_t gap) {
        _flow._preamble.give_up(_direction);
        if (gap > _side.record_left)
            return start_resync();
        _side.record_left -= gap;
        if (_side.record_type != tls_content::handshake)
            return;
        drop_message();
        if (gap > _side.message_left)
            _side.lost_handshake = true;
        else
            advance_message(gap);
    }

    void read_header(std::string_view &input) {
        _side.header = _side.header << 8 | static_cast<uint8_t>(ascii::take(input, 1).front());
        _side.header_size += _side.header_size < TlsRecordHeader::size;
        if (_flow._is_ssl2 && _side.sent_hello)
            return read_after_ssl2_hello();
        if (_side.mode == Mode::trying && !_flow._recognised && _side.header_size == 1 &&
            !may_begin_hello(_side.header))
            return lose_place(Mode::waiting);
        if (_side.header_size < TlsRecordHeader::size)
            return;

        if (const TlsRecordHeader header(_side.header); header.valid()) {
            begin_record(header);
        } else if (const Ssl2HelloStart start(_side.header);
                   _side.mode == Mode::trying && !_side.sent_hello && start.valid()) {
            begin_ssl2_hello(start);
        } else if (_side.mode == Mode::resync) {
            if (++_side.resync_bytes > TlsRecordHeader::longest)
                lose_place(Mode::waiting);
        } else {
            if (_flow._recognised)
                _side.states |= tls_state::unknown;
            if (_side.mode == Mode::sure)
                report(_counters.malformed, Anomaly::bad_message);
            lose_place(_side.mode == Mode::trying ? Mode::waiting : Mode::resync);
        }
    }

    // Five bytes can look like a header by chance, but hardly twice in a row.
    void begin_record(const TlsRecordHeader &header) {
        _flow._has_begun_hello |=
            _side.mode == Mode::trying && header.type == tls_content::handshake;
        _counters.resumed += _side.mode == Mode::resync && _flow._recognised;
        if (_side.mode == Mode::guessing || (_side.mode == Mode::trying && _flow._recognised))
            recognise();
        else if (_side.mode != Mode::sure)
            _side.mode = Mode::guessing;
        _side.header_size = 0;
        _side.record_type = header.type;
        _side.record_left = header.length;
        note_version(header.version);
        // The ChangeCipherSpec that a server sends after a HelloRetryRequest is only for
        // compatibility with middleboxes, so it is ignored.
        _side.changed_cipher |=
            header.type == tls_content::change_cipher && !(_side.is_server && _flow._retrying);
        _side.sent_data |= header.type == tls_content::application_data;
        finish_if_encrypted();
    }

    void note_version(uint16_t version) {
        _side.record_version = version;
        _flow._versions_seen |= tls_version_bit(version);
    }

    /// The record is read like one of TLS that holds a hello, of which two bytes have come.
    void begin_ssl2_hello(const Ssl2HelloStart &start) {
        _side.mode = Mode::guessing;
        _side.header_size = 0;
        _side.record_type = tls_content::handshake;
        _side.record_left = start.bytes_left();
        _side.in_ssl2_hello = true;
        _flow._has_begun_hello |= start.of_client();
        note_version(TlsHello::ssl_2);
        begin_message(start.of_client() ? tls_handshake::client_hello : tls_handshake::server_hello,
                      start.bytes_left());
        if (CowBuffer *message = _parser._messages.find(_side.message)) {
            message->append({start.body.data(), start.body.size()});
            message->keep();
        }
    }

    /// Only the client's key follows in the clear, so just the next message's type is read.
    void read_after_ssl2_hello() {
        if (_side.header_size != Ssl2HelloStart::type_end || _side.sent_data)
            return;
        _side.sent_data = true;
        if (!_side.is_server && static_cast<uint8_t>(_side.header) == ssl2_message::master_key)
            note_key_exchange(true);
        finish_if_encrypted();
    }

    void finish_if_encrypted() {
        if (_flow._recognised && encrypts(_flow._sides[0]) && encrypts(_flow._sides[1])) {
            _flow._finished = true;
            drop_message();
            _handler.on_encrypted();
        }
    }

    /// From TLS 1.3 on, ChangeCipherSpec means nothing.
    bool encrypts(const Side &side) const {
        return side.sent_data ||
               (side.changed_cipher && _flow._version != 0 && !hides_certificates(_flow._version));
    }

    void read_record(std::string_view &input) {
        std::string_view piece = ascii::take(input, _side.record_left);
        _side.record_left -= piece.size();
        if (_side.record_type != tls_content::handshake || _side.changed_cipher ||
            _side.lost_handshake)
            return;
        while (!piece.empty()) {
            if (_side.message_header_size < message_header_size) {
                read_message_header(ascii::take(piece, 1).front());
                continue;
            }
            const std::string_view part = ascii::take(piece, _side.message_left);
            if (CowBuffer *message = _parser._messages.find(_side.message))
                message->append(part);
            advance_message(part.size());
        }
    }

    void read_message_header(uint8_t byte) {
        _side.message_header = _side.message_header << 8 | byte;
        if (++_side.message_header_size < message_header_size)
            return;
        begin_message(_side.message_header >> 24, _side.message_header & 0xFF'FFFF);
        advance_message(0);
    }

    void begin_message(uint8_t type, uint32_t size) {
        _side.message_header = uint32_t{type} << 24;
        _side.message_header_size = message_header_size;
        _side.message_left = size;
        if (type == tls_handshake::client_hello)
            _side.states |= tls_state::client_hello;
        else if (type == tls_handshake::server_hello)
            _side.states |= tls_state::server_hello;
        else if (type == tls_handshake::client_key_exchange ||
                 type == tls_handshake::server_key_exchange)
            note_key_exchange(type == tls_handshake::client_key_exchange);
        if (!is_wanted(type))
            return;
        if (size <= _parser._limits.head_size) {
            _parser._messages.acquire(_side.message).clear();
        } else if (_side.mode == Mode::sure) {
            ++_counters.oversized;
            _handler.on_uninspected(Anomaly::message_limit);
        }
    }

    void note_key_exchange(bool of_client) {
        _side.states |= of_client ? tls_state::client_keyx : tls_state::server_keyx;
        if (!_flow._recognised || _side.sent_key_exchange)
            return;
        _side.sent_key_exchange = true;
        _handler.on_key_exchange(of_client);
    }

    bool is_wanted(uint8_t type) const {
        const bool knows_roles = _flow._saw_client_hello || _flow._version != 0;
        return (type == tls_handshake::client_hello && !_flow._saw_client_hello) ||
               (type == tls_handshake::server_hello && _flow._version == 0) ||
               (type == tls_handshake::certificate && knows_roles && !_side.sent_certificates);
    }

    void advance_message(size_t count) {
        _side.message_left -= count;
        if (_side.message_left != 0)
            return;
        _side.message_header_size = 0;
        const uint8_t type = _side.message_header >> 24;
        if (const CowBuffer *message = _parser._messages.find(_side.message);
            message && is_wanted(type)) {
            const Bytes body = ascii::bytes_of(message->text());
            if (type == tls_handshake::certificate
                    ? read_certificates(body)
                    : read_hello(body, type == tls_handshake::client_hello))
                ++_counters.messages;
            else if (_side.mode == Mode::sure)
                report(_counters.malformed, Anomaly::bad_message);
        }
        _side.in_ssl2_hello = false;
        drop_message();
    }

    bool read_hello(Bytes body, bool of_client) {
        const auto carrier = _side.in_ssl2_hello ? TlsHello::Carrier::ssl2 : TlsHello::Carrier::tls;
        const std::optional<TlsHello> hello = TlsHello::parse(body, of_client, carrier);
        if (!hello)
            return false;
        recognise();
        _side.sent_hello = true;
        _side.is_server = !of_client;
        _flow._retrying = hello->asks_retry;
        _flow._is_ssl2 = hello->legacy_version == TlsHello::ssl_2;
        if (!of_client) // its answer decides whether a hello in the format of SSL 2 leads to SSL 2
            _flow._versions_seen &= ~tls_version_bit(TlsHello::ssl_2);
        if (!_side.in_ssl2_hello || _flow._is_ssl2)
            _flow._versions_seen |= tls_version_bit(hello->legacy_version);
        if (of_client)
            _flow._saw_client_hello = true;
        else if (!hello->asks_retry)
            _flow._version = hello->version();
        if (!hello->asks_retry)
            _handler.on_hello(*hello);
        if (!hello->certificate.empty()) {
            _side.sent_certificates = true;
            _handler.on_certificates({hello->certificate}, false);
        }
        return true;
    }

    /// A client that is asked for a certificate may answer with none.
    bool read_certificates(Bytes body) {
        const CertificateChain chain = certificates_in(body);
        _side.sent_certificates = true;
        if (!chain.empty())
            _handler.on_certificates(chain, _flow.is_client(_direction));
        return !chain.empty() || _flow.is_client(_direction);
    }

    TlsParser &_parser;
    ParserCounters &_counters;
    TlsFlow &_flow;
    Side &_side;
    TlsHandler &_handler;
    Direction _direction;
};

void TlsParser::feed(TlsFlow &flow, Direction direction, const Chunk &chunk, TlsHandler &handler,
                     bool midstream) {
    if (!flow._finished)
        Stream(*this, flow, direction, handler).read(chunk, midstream);
}

void TlsParser::release(TlsFlow &flow) {
    for (TlsFlow::Side &side : flow._sides)
        _messages.release(side.message);
    flow = {};
}

} // namespace weir::proto
