#include "proto/tls/parser.hh"

#include "base/ascii.hh"
#include "weir/byte_reader.hh"

namespace weir::proto {
namespace {

enum RecordType : uint8_t { change_cipher = 20, handshake = 22, application_data = 23, heartbeat };
enum MessageType : uint8_t { client_hello = 1, server_hello = 2, certificate = 11 };

constexpr uint8_t record_header_size = 5;
constexpr uint8_t message_header_size = 4;
constexpr uint32_t longest_record = 16'384 + 2'048;
/// A handshake must begin within this many turns, and this many bytes of its stream.
constexpr uint8_t most_turns = 16;
constexpr uint64_t latest_start = 64 * uint64_t{1024};

/// The last five bytes of `bytes`.
struct RecordHeader {
    explicit RecordHeader(uint64_t bytes)
        : type(bytes >> 32), version(bytes >> 16), length(bytes) {}

    bool valid() const {
        return type >= change_cipher && type <= heartbeat && version >= 0x0300 &&
               version <= TlsHello::tls_1_3 && length <= longest_record;
    }

    uint8_t type;
    uint16_t version;
    uint16_t length;
};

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
        _side.lost_handshake = false;
    }

    void start_resync() {
        lose_place(Mode::resync);
        _side.resync_bytes = 0;
    }

    void take_turn(uint64_t offset) {
        if (_flow._turns != 0 && _flow._speaker == _direction)
            return;
        _flow._speaker = _direction;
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
        if (_side.record_type != handshake)
            return;
        drop_message();
        if (gap > _side.message_left)
            _side.lost_handshake = true;
        else
            advance_message(gap);
    }

    void read_header(std::string_view &input) {
        _side.header = _side.header << 8 | static_cast<uint8_t>(ascii::take(input, 1).front());
        _side.header_size += _side.header_size < record_header_size;
        if (_side.mode == Mode::trying && !_flow._recognised && _side.header_size == 1 &&
            static_cast<uint8_t>(_side.header) != handshake)
            return lose_place(Mode::waiting);
        if (_side.header_size < record_header_size)
            return;

        if (const RecordHeader header(_side.header); header.valid()) {
            begin_record(header);
        } else if (_side.mode == Mode::resync) {
            if (++_side.resync_bytes > longest_record)
                lose_place(Mode::waiting);
        } else {
            if (_side.mode == Mode::sure)
                report(_counters.malformed, Anomaly::bad_message);
            lose_place(_side.mode == Mode::trying ? Mode::waiting : Mode::resync);
        }
    }

    // Five bytes can look like a header by chance, but hardly twice in a row.
    void begin_record(const RecordHeader &header) {
        _counters.resumed += _side.mode == Mode::resync && _flow._recognised;
        if (_side.mode == Mode::guessing || (_side.mode == Mode::trying && _flow._recognised))
            recognise();
        else if (_side.mode != Mode::sure)
            _side.mode = Mode::guessing;
        _side.header_size = 0;
        _side.record_type = header.type;
        _side.record_left = header.length;
        // The ChangeCipherSpec that a server sends after a HelloRetryRequest is only for
        // compatibility with middleboxes, so it is ignored.
        _side.changed_cipher |=
            header.type == change_cipher && !(_side.is_server && _flow._retrying);
        _side.sent_data |= header.type == application_data;
        if (_flow._recognised && encrypts(_flow._sides[0]) && encrypts(_flow._sides[1])) {
            _flow._finished = true;
            drop_message();
            _handler.on_encrypted();
        }
    }

    /// From TLS 1.3 on, ChangeCipherSpec means nothing.
    bool encrypts(const Side &side) const {
        return side.sent_data ||
               (side.changed_cipher && _flow._version != 0 && _flow._version < TlsHello::tls_1_3);
    }

    void read_record(std::string_view &input) {
        std::string_view piece = ascii::take(input, _side.record_left);
        _side.record_left -= piece.size();
        if (_side.record_type != handshake || _side.changed_cipher || _side.lost_handshake)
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
        _side.message_left = _side.message_header & 0xFF'FFFF;
        if (is_wanted(_side.message_header >> 24)) {
            if (_side.message_left <= _parser._limits.head_size) {
                _parser._messages.acquire(_side.message).clear();
            } else if (_side.mode == Mode::sure) {
                ++_counters.oversized;
                _handler.on_uninspected(Anomaly::message_limit);
            }
        }
        advance_message(0);
    }

    bool is_wanted(uint8_t type) const {
        return (type == client_hello && !_flow._saw_client_hello) ||
               (type == server_hello && _flow._version == 0) ||
               (type == certificate && _side.is_server && !_flow._saw_certificate);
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
            if (type == certificate ? read_certificate(body)
                                    : read_hello(body, type == client_hello))
                ++_counters.messages;
            else if (_side.mode == Mode::sure)
                report(_counters.malformed, Anomaly::bad_message);
        }
        drop_message();
    }

    bool read_hello(Bytes body, bool of_client) {
        const std::optional<TlsHello> hello = TlsHello::parse(body, of_client);
        if (!hello)
            return false;
        recognise();
        _side.is_server = !of_client;
        _flow._retrying = hello->asks_retry;
        if (of_client)
            _flow._saw_client_hello = true;
        else if (!hello->asks_retry)
            _flow._version = hello->version();
        if (!hello->asks_retry)
            _handler.on_hello(*hello);
        return true;
    }

    bool read_certificate(Bytes body) {
        FieldReader message(body);
        const Bytes first = FieldReader(message.counted(3)).counted(3);
        _flow._saw_certificate = true;
        if (!first.empty())
            _handler.on_certificate(first);
        return !first.empty();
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
