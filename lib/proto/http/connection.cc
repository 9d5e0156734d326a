#include "proto/http/connection.hh"

#include "base/ascii.hh"

namespace weir::proto {
namespace {

bool has_plain_length(const Transaction &fields) {
    const auto &http = static_cast<const HttpDetail &>(fields);
    const HttpMessage &head = http.request ? *http.request : *http.response;
    const std::string_view length = head.header("content-length");
    return !length.empty() && std::all_of(length.begin(), length.end(), ascii::is_digit) &&
           head.header("transfer-encoding").empty();
}

/// It borrows both arguments.
MessageHead head_of(const HttpMessage &message, const HttpDetail &fields) {
    return {fields,
            message.head(),
            message.begin,
            message.is_request(),
            message.content_type(),
            has_plain_length};
}

} // namespace

/// It lasts for one call of the parser.
class HttpConnection::Handler final : public HttpHandler {
  public:
    Handler(HttpConnection &connection, ParserContext &context)
        : _connection(connection), _context(context), _listener(context.listener()),
          _raises_events(context.summary_wanted() || context.files_wanted()) {}

  private:
    void on_request_line(const HttpMessage &request) override {
        if (_listener)
            _listener->on_request_line(head_of(request, HttpDetail(request)));
    }

    void on_head(const HttpMessage &message) override {
        _context.confirm();
        _connection._tunnel_starts = {};
        if (_listener)
            _listener->on_head(head_of(message, HttpDetail(message)));
        if (!_raises_events && message.is_request())
            _connection._shared.transactions.release(_connection._transactions);
        if (!_raises_events)
            return;
        _detail = nullptr;
        _connection.abandon_body(message.direction, _context); // if its message was evicted
        if (message.stray)
            return;
        const uint32_t event = message.is_request() ? http_event::request : http_event::response;
        if (_context.wanted(event))
            _context.raise(event, detail_of(message));
        if (!message.is_request() && _context.files_wanted())
            BodyFiles::note_response(message, request_of(message), _context);
        if (message.is_request())
            transactions().add_request(message, _context);
        else if (!message.is_interim())
            transactions().begin_response(message, _context);
    }

    bool wants_bodies() const override {
        return _listener || _context.stream_wanted(http_event::body) || _context.files_wanted();
    }

    bool wants_checksums() const override { return _context.files_wanted(); }

    void on_body(const HttpMessage &message, const BodyPiece &piece) override {
        if (_listener)
            _listener->on_body(head_of(message, HttpDetail(message)), piece);
        if (_raises_events && _context.files_wanted())
            add_to_files(message, piece);
        if (_raises_events && _context.stream_wanted(http_event::body))
            _connection._bodies.add(message, piece.chunk, detail_of(message), _context);
    }

    void on_declared_end(uint64_t stream_end) override {
        if (_listener)
            _listener->on_declared_end(stream_end);
    }

    void on_end(const HttpMessage &message, const MessageEnd &end) override {
        if (_listener)
            _listener->on_end(end);
        if (end.opens_tunnel)
            _context.upgrade(message.direction, end.stream_end);
        if (end.opens_tunnel && message.status / 100 == 2) {
            const Direction other = opposite(message.direction);
            _connection._tunnel_starts[message.direction] = end.stream_end;
            _connection._tunnel_starts[other] = _context.offset(other);
        }
        if (!_raises_events && end.opens_tunnel && message.is_request())
            transactions().add_request(message, _context); // for the protocol that may follow
        if (!_raises_events)
            return;
        _connection._bodies.end(message.direction, end, _context);
        end_files(message, end);
        if (end.opens_tunnel && !_connection._tunnel)
            _connection._tunnel = std::make_unique<TunnelStream>();
        if (_connection._tunnel)
            _connection._tunnel->on_message_end(message, end, _context);
        if (!message.is_request() && !message.is_interim() && !message.stray)
            transactions().end_response(message, end.body_size, _context);
    }

    void on_tunnel(const HttpMessage &response) override {
        const Direction other = opposite(response.direction);
        _context.upgrade(other, _context.offset(other));
        if (_context.wanted(http_event::tunnel))
            _context.raise(http_event::tunnel, lasting_detail(response, _context.arena()));
    }

    void on_anomaly(Anomaly anomaly) override { _context.report(anomaly); }
    void on_uninspected(Anomaly anomaly) override { _context.report_uninspected(anomaly); }

    void add_to_files(const HttpMessage &message, const BodyPiece &piece) {
        std::unique_ptr<BodyFiles> &files = _connection._files[message.direction];
        const bool starts_again = files && piece.chunk.offset == 0;
        if (starts_again)
            files->discard(_context);
        if (starts_again || !files)
            files = std::make_unique<BodyFiles>(message, request_of(message), carrier_of(message),
                                                _context);
        files->add(piece, carrier_of(message), _context);
    }

    void end_files(const HttpMessage &message, const MessageEnd &end) {
        std::unique_ptr<BodyFiles> files = std::move(_connection._files[message.direction]);
        // A body is a file even if none of its bytes could be read.
        const bool is_unread =
            end.ends_in_gap || (end.body_size != 0 && !end.is_body_intact) || end.body_end.gap != 0;
        if (!files && is_unread && _context.files_wanted())
            files = std::make_unique<BodyFiles>(message, request_of(message), carrier_of(message),
                                                _context);
        if (files)
            files->end(end, carrier_of(message), _context);
    }

    BodyFiles::MakeCarrier carrier_of(const HttpMessage &message) {
        return [this, &message]() -> HttpDetail & { return detail_of(message); };
    }

    /// The detail of a response has its request too, if that is known.
    HttpDetail &detail_of(const HttpMessage &message) {
        if (_detail)
            return *_detail;
        _detail = &lasting_detail(message, _context.arena());
        _detail->schema = &http_protocol();
        if (const HttpMessage *request = message.is_request() ? nullptr : request_of(message))
            _detail->request = &_context.arena().make<HttpMessage>(*request);
        return *_detail;
    }

    const HttpMessage *request_of(const HttpMessage &message) const {
        if (message.is_request())
            return &message;
        const auto *known = _connection._shared.transactions.find(_connection._transactions);
        return known ? known->request_of(message) : nullptr;
    }

    HttpTransactions &transactions() {
        return _connection._shared.transactions.change(_connection._transactions, _context);
    }

    HttpConnection &_connection;
    ParserContext &_context;
    MessageListener *_listener;
    bool _raises_events;
    HttpDetail *_detail = nullptr; ///< of the message that is being read
};

// If the other end has spoken already, its bytes did not look like HTTP.
HttpConnection::HttpConnection(ParserContext &context)
    : _shared(context.budget().shared<Shared>()) {
    const Direction other = opposite(context.event().direction);
    if (context.offset(other) != 0)
        _flow.rule_out(other, context.offset(other));
}

HttpConnection::~HttpConnection() {
    _shared.parser.release(_flow);
    _shared.transactions.release(_transactions);
}

void HttpConnection::data(Direction direction, const Chunk &chunk, ParserContext &context) {
    if (!_flow.other_protocol()) {
        Handler handler(*this, context);
        // The acknowledgment numbers of a packet say nothing about a nested stream.
        const Event &event = context.event();
        _shared.parser.feed(_flow, direction, chunk, handler,
                            _flow.is_new() && context.is_midstream(),
                            event.stream == own_stream ? &event : nullptr);
        _shared.transactions.commit(_transactions);
        if (_flow.other_protocol())
            end_messages(context);
    }
    if (_tunnel)
        _tunnel->add(direction, chunk, context);
    if (_flow.other_protocol() && !(_tunnel && _tunnel->is_wanted(context)))
        context.finish();
}

void HttpConnection::close(Direction direction, const Chunk &end, ParserContext &context) {
    Handler handler(*this, context);
    _shared.parser.close(_flow, direction, end, handler);
    _shared.transactions.commit(_transactions);
    if (_tunnel)
        _tunnel->close(direction, end, context);
    if (_tunnel_starts[direction] != 0 && end.offset > _tunnel_starts[direction])
        context.note_foreign_tunnel();
}

void HttpConnection::end(ParserContext &context) {
    // A nested stream that was cut short has had no `close`.
    for (const Direction direction : {to_server, to_client})
        if (_flow.in_message(direction) && context.event().stream != own_stream) {
            Handler handler(*this, context);
            _shared.parser.close(_flow, direction, {{}, context.offset(direction), 0}, handler);
        }
    _shared.transactions.commit(_transactions);
    end_messages(context);
    if (_tunnel)
        _tunnel->end(context);
}

void HttpConnection::end_messages(ParserContext &context) {
    if (HttpTransactions *known = _shared.transactions.find(_transactions))
        known->flush(context);
    for (const Direction direction : {to_server, to_client})
        abandon_body(direction, context);
}

void HttpConnection::abandon_body(Direction direction, ParserContext &context) {
    _bodies.abandon(direction, context);
    if (const std::unique_ptr<BodyFiles> files = std::move(_files[direction]))
        files->abandon(context);
}

void HttpConnection::expect_data(Direction direction) const {
    _shared.parser.prefetch(_flow, direction);
    if (!_flow.in_message(direction)) // they change only when a message begins or ends
        _shared.transactions.prefetch(_transactions);
}

void HttpConnection::early_segment(ParserContext &context) {
    _shared.parser.note_segment(_flow, context.event());
}

const Transaction *HttpConnection::summary() const {
    const HttpTransactions *known = _shared.transactions.find(_transactions);
    if (!known)
        return nullptr;
    _shared.described.request = known->latest_request();
    _shared.described.counts = &known->counts();
    return &_shared.described;
}

Transaction *HttpConnection::current_transaction(Direction direction, Arena &arena) const {
    const HttpTransactions *known = _shared.transactions.find(_transactions);
    const HttpParser::OpenMessage own = _shared.parser.open_message(_flow, direction);
    const HttpParser::OpenMessage other = _shared.parser.open_message(_flow, opposite(direction));
    const HttpMessage *message = own.head ? own.head
                                 : known  ? known->latest_in(direction)
                                          : nullptr;
    if (!message)
        return nullptr;

    HttpDetail &detail = arena.make<HttpDetail>(*message);
    detail.schema = &http_protocol();
    if (!message->is_request()) {
        detail.request = known ? known->request_of(*message) : nullptr;
        detail.body_size = own.head ? own.body_size : known->latest_body_size();
    } else if (other.head && !other.head->is_request() && !other.head->unpaired &&
               other.head->transaction == message->transaction) {
        detail.response = other.head;
        detail.body_size = other.body_size;
    } else if (const HttpMessage *response = known ? known->response_to(*message) : nullptr) {
        detail.response = response;
        detail.body_size = known->latest_body_size();
    }
    for (const HttpMessage **borrowed : {&detail.request, &detail.response}) {
        if (!*borrowed)
            continue;
        HttpMessage &copy = arena.make<HttpMessage>(**borrowed);
        copy.keep();
        *borrowed = &copy;
    }
    return &detail;
}

ParserPosition HttpConnection::position(Direction direction) const {
    return {_flow.recognised(), _flow.other_protocol(direction), _flow.in_message(direction),
            _flow.undecided(direction)};
}

} // namespace weir::proto
