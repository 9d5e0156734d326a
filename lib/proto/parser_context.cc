#include "proto/parser_context.hh"

#include <algorithm>

namespace weir::proto {

/// Calls `visit(branch)` on behalf of each client that raises this event.
template <typename Visitor>
void AppLayer::Context::for_each_branch(uint32_t event, Visitor &&visit) const {
    for (const Client *client : _layer._active) {
        if ((client->protocols & _bit) == 0)
            continue;
        if (const std::optional<uint32_t> branch = client->branches[_number][event]) {
            control().act_for(client->node);
            visit(*branch);
        }
    }
}

template <typename Visitor>
void AppLayer::Context::for_each_listener(Visitor &&visit) const {
    for (const Client *client : _layer._active) {
        if (client->listener && (client->listened_to & _bit) != 0) {
            control().act_for(client->node);
            visit(*client->listener);
        }
    }
}

template <typename Visitor>
void AppLayer::Context::for_each_transaction_listener(Visitor &&visit) const {
    if ((_layer._listened_to & _bit) == 0)
        return;
    for (const Client *client : _layer._active) {
        if ((client->listened_to & _bit) != 0) {
            control().act_for(client->node);
            visit(*client->subscriber->_transactions);
        }
    }
}

bool AppLayer::Context::is_listened_to(uint32_t event) const {
    return std::any_of(_layer._active.begin(), _layer._active.end(), [&](const Client *client) {
        return (client->listened_to & _bit) != 0 &&
               client->subscriber->_transactions->wants(_number, event);
    });
}

template <typename Visit>
void AppLayer::Context::for_each_file_listener(Visit &&visit) const {
    for (const Client *client : _layer._active) {
        if (client->subscriber->_file_listener && (client->protocols & _bit) != 0) {
            control().act_for(client->node);
            visit(*client->subscriber->_file_listener);
        }
    }
}

// A parser that has run for the rules alone names its flow once another client reads it.
void AppLayer::Context::confirm() {
    if (!_parser)
        return;
    _parser->_is_confirmed = true;
    _layer._stream->confirmed |= _bit;
    if (!summary_wanted() || std::exchange(_parser->_is_announced, true))
        return;
    ++budget().counters.flows;
    if (!_layer._setup.is_nested)
        control().set_app_proto(protocol().app_proto.empty() ? protocol().name
                                                             : protocol().app_proto);
}

void AppLayer::Context::finish() {
    if (!_parser)
        return;
    _parser->_is_finished = true;
    if (_parser->_is_confirmed)
        return;
    _layer._stream->probe.rule_out(_bit);
    _layer._to_remove |= _bit;
}

void AppLayer::Context::upgrade(Direction direction, uint64_t offset) {
    _layer._stream->is_upgraded = true;
    if (direction == event().direction && event().kind == EventKind::data)
        _layer._upgrades.push_back(offset);
    else
        _layer._stream->probe.start_again(direction);
}

Transaction *AppLayer::Context::upgraded_transaction(Direction direction) {
    const Protocol *earlier = protocol().upgrades_from;
    const Parser *parser = earlier ? _layer.find_parser(*_layer._stream, *earlier) : nullptr;
    return parser ? parser->current_transaction(direction, arena()) : nullptr;
}

void AppLayer::Context::note_foreign_tunnel() {
    if (summary_wanted() && !_layer._setup.is_nested && control().app_proto() == protocol().name)
        control().set_app_proto("failed");
}

void AppLayer::Context::expect(const ExpectedFlow &expected) {
    const Protocol *announced = find_protocol(expected.protocol);
    if (announced && _layer._setup.protocols.count(announced) != 0 &&
        !_layer._expected_flows.add(*event().flow, *announced, expected, event().time))
        report(Anomaly::state_evicted);
}

bool AppLayer::Context::wanted(uint32_t event) const {
    return is_listened_to(event) || is_subscribed_to(event);
}

bool AppLayer::Context::is_subscribed_to(uint32_t event) const {
    bool is_wanted = false;
    for_each_branch(event, [&](uint32_t branch) { is_wanted |= control().wanted(branch); });
    return is_wanted;
}

/// The transaction may be null.
Event AppLayer::Context::event_with(uint32_t number, Transaction *transaction) const {
    Event raised = event();
    raised.detail = transaction;
    if (transaction) {
        transaction->schema = &protocol();
        transaction->source = &_layer;
        transaction->is_logged = protocol().is_logged(number);
    }
    return raised;
}

void AppLayer::Context::raise(uint32_t event, Transaction &transaction) {
    const Event raised = event_with(event, &transaction);
    for_each_branch(event, [&](uint32_t branch) { control().raise_on(branch, raised); });
    for_each_transaction_listener([&](TransactionListener &listener) {
        if (listener.wants(_number, event))
            listener.on_transaction(call(), event, transaction);
    });
}

void AppLayer::Context::report_uninspected(Anomaly anomaly) {
    bool must_block = false;
    if (protocol().name == "http" || protocol().name == "mime")
        for_each_listener(
            [&](StreamListener &listener) { must_block |= listener.must_block(anomaly); });
    for_each_transaction_listener(
        [&](TransactionListener &listener) { must_block |= listener.must_block(call(), anomaly); });
    for_each_file_listener(
        [&](FileListener &listener) { must_block |= listener.is_inspecting(control()); });
    for (uint32_t event = 0; event < protocol().events.size(); ++event)
        must_block |= is_read_as_stream(event) ||
                      (protocol().events[event].is_inspected && is_subscribed_to(event));
    if (must_block)
        control().report_uninspected(anomaly);
    else
        control().report(anomaly);
}

bool AppLayer::Context::stream_wanted(uint32_t event) const {
    return (protocol().events[event].kind == EventSpec::stream && is_listened_to(event)) ||
           is_read_as_stream(event);
}

bool AppLayer::Context::is_read_as_stream(uint32_t event) const {
    const bool raises_pieces = protocol().events[event].kind == EventSpec::stream;
    bool is_wanted = false;
    for_each_branch(event, [&](uint32_t branch) {
        is_wanted |= control().stream_wanted(branch) || (raises_pieces && control().wanted(branch));
    });
    return is_wanted;
}

StreamId AppLayer::Context::open_stream() {
    StreamId &last = _layer._last_stream_id;
    last = last == UINT32_MAX ? own_stream + 1 : last + 1;
    return last;
}

void AppLayer::Context::stream_data(uint32_t event, StreamId stream, Direction direction,
                                    const Chunk &chunk, Transaction *transaction) {
    if (chunk.bytes.empty())
        return;
    for_each_transaction_listener(
        [&](TransactionListener &listener) { listener.on_data(call(), stream, chunk); });
    if (!is_read_as_stream(event))
        return;
    if (const std::optional<Bytes> bytes = lasting_copy(chunk.bytes))
        raise_stream(event, EventKind::data, stream, direction, {*bytes, chunk.offset, chunk.gap},
                     transaction);
}

void AppLayer::Context::close_stream(uint32_t event, StreamId stream, Direction direction,
                                     const Chunk &end) {
    for_each_transaction_listener([&](TransactionListener &listener) {
        listener.on_close(call(), stream, {true, end.gap});
    });
    raise_stream(event, EventKind::close, stream, direction, end, nullptr);
}

void AppLayer::Context::end_stream(uint32_t event, StreamId stream) {
    for_each_transaction_listener(
        [&](TransactionListener &listener) { listener.on_close(call(), stream, {}); });
    raise_stream(event, EventKind::end, stream, this->event().direction, {}, nullptr);
}

void AppLayer::Context::raise_stream(uint32_t event, EventKind kind, StreamId stream,
                                     Direction direction, const Chunk &chunk,
                                     Transaction *transaction) {
    Event raised = event_with(event, transaction);
    raised.kind = kind;
    raised.stream = stream;
    raised.direction = direction;
    raised.chunk = chunk;
    const bool is_piece =
        kind == EventKind::data && protocol().events[event].kind == EventSpec::stream;
    for_each_branch(event, [&](uint32_t branch) {
        control().raise_stream(branch, raised);
        if (is_piece)
            control().raise_on(branch, raised);
    });
}

/// Empty at the limit, which it reports once for each event.
std::optional<Bytes> AppLayer::Context::lasting_copy(Bytes bytes) {
    if (event().chunk.bytes.holds(bytes))
        return bytes;
    if (arena().used() + bytes.size <= copy_limit)
        return arena().copy(bytes);
    if (!std::exchange(_layer._has_reached_copy_limit, true)) {
        ++budget().counters.inflate_limited;
        report_uninspected(Anomaly::message_limit);
    }
    return std::nullopt;
}

bool AppLayer::Context::files_wanted() const {
    bool is_wanted = false;
    for_each_file_listener([&](FileListener &) { is_wanted = true; });
    for_each_transaction_listener(
        [&](TransactionListener &listener) { is_wanted |= listener.wants_files(_number); });
    return is_wanted;
}

StreamId AppLayer::Context::open_file(const FileInfo &info) {
    const StreamId file = open_stream();
    for_each_file_listener([&](FileListener &listener) { listener.on_open(file, info, *this); });
    for_each_transaction_listener([&](TransactionListener &listener) {
        if (listener.wants_files(_number))
            listener.on_file(call(), file, info);
    });
    return file;
}

// At the limit, `lasting_copy` acts for other clients, so a listener raises nothing after that.
void AppLayer::Context::file_data(StreamId file, const Chunk &chunk) {
    if (chunk.bytes.empty())
        return;
    for_each_transaction_listener(
        [&](TransactionListener &listener) { listener.on_data(call(), file, chunk); });
    for_each_file_listener([&](FileListener &listener) { listener.on_data(file, chunk, *this); });
}

void AppLayer::Context::close_file(StreamId file, const FileEnd &end) {
    if (end.carrier) {
        end.carrier->schema = &protocol();
        end.carrier->source = &_layer;
    }
    for_each_transaction_listener(
        [&](TransactionListener &listener) { listener.on_close(call(), file, end); });
    for_each_file_listener([&](FileListener &listener) { listener.on_close(file, end, *this); });
}

void AppLayer::Context::discard_file(StreamId file) {
    for_each_transaction_listener(
        [&](TransactionListener &listener) { listener.on_discard(call(), file); });
    for_each_file_listener([&](FileListener &listener) { listener.on_discard(file, *this); });
}

void AppLayer::Context::on_request_line(const MessageHead &head) {
    for_each_listener([&](MessageListener &listener) { listener.on_request_line(head); });
}

void AppLayer::Context::on_head(const MessageHead &head) {
    for_each_listener([&](MessageListener &listener) { listener.on_head(head); });
}

void AppLayer::Context::on_body(const MessageHead &head, const BodyPiece &piece) {
    for_each_listener([&](MessageListener &listener) { listener.on_body(head, piece); });
}

void AppLayer::Context::on_declared_end(uint64_t stream_end) {
    for_each_listener([&](MessageListener &listener) { listener.on_declared_end(stream_end); });
}

void AppLayer::Context::on_end(const MessageEnd &end) {
    for_each_listener([&](MessageListener &listener) { listener.on_end(end); });
}

bool AppLayer::Context::wants_parts() const {
    bool is_wanted = false;
    for_each_listener([&](MessageListener &listener) { is_wanted |= listener.wants_parts(); });
    return is_wanted;
}

void AppLayer::Context::on_part(const PartPiece &piece) {
    for_each_listener([&](MessageListener &listener) { listener.on_part(piece); });
}

} // namespace weir::proto
