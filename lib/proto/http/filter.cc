#include "proto/http/filter.hh"

#include <functional>
#include <utility>

#include "proto/acknowledged.hh"
#include "base/ascii.hh"

namespace weir::proto {
namespace {

void describe_request(const HttpMessage &request, Fields &fields) {
    fields.text("method", request.method());
    fields.text("hostname", host_of(request).name);
    fields.text("url", request.raw_uri());
    fields.text("uri", request.uri());
    fields.text("user_agent", request.header("user-agent"));
}

/// With the list's node.
size_t weight_of(const HttpMessage &message) {
    return sizeof(HttpSummary::EarlyResponse) + 4 * sizeof(void *) + message.footprint();
}

} // namespace

void HttpDetail::describe(Fields &fields) const {
    if (request)
        describe_request(*request, fields);
    if (response && !response->is_interim())
        fields.number("status", response->status);
}

void HttpSummary::add_request(const HttpMessage &request) {
    if (std::exchange(_latest_unanswered, true))
        _listed_bytes += weight_of(_earlier.emplace_back(_latest));
    _latest = request;
    _latest.keep();
    ++request_count;
}

void HttpSummary::drop_oldest_unanswered() {
    if (_earlier.empty()) {
        _latest_unanswered = false;
    } else {
        _listed_bytes -= weight_of(_earlier.front());
        _earlier.pop_front();
    }
}

void HttpSummary::add_early_response(const HttpMessage &response, const HttpEnd &end) {
    HttpMessage &head = _early.emplace_back(EarlyResponse{response, end}).head;
    head.keep();
    _listed_bytes += weight_of(head);
}

void HttpSummary::drop_oldest_early_response() {
    _listed_bytes -= weight_of(_early.front().head);
    _early.pop_front();
}

void HttpSummary::clear() {
    _earlier.clear();
    _early.clear();
    _listed_bytes = request_count = response_count = status = 0;
    _latest_unanswered = false;
}

std::vector<std::string> HttpFilter::branches() {
    return {"request", "response", "body", "transaction", "tunnel"};
}

std::vector<std::string> HttpFilter::fields() {
    return {"requests", "responses", "method", "hostname", "url", "uri", "user_agent", "status"};
}

void HttpFilter::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::packet && !event.flow->tracked)
        return control.unsubscribe(control.self());
    if (event.kind == EventKind::packet && !lies_beyond_hole(event))
        return;
    HttpFlow &flow = enter(event, control);
    _details.recall();
    _messages.recall();
    _pieces.recall();
    _input = event.chunk.bytes;
    _one_sided = event.flow->packets[opposite(event.direction)] == 0;
    _copied = 0;
    _body_detail = nullptr;

    const bool was_recognised = flow.recognised();
    parser().handle(flow, event, *this);
    HttpSummary *known =
        event.kind == EventKind::end || flow.foreign() ? find_summary(event.slot) : nullptr;
    while (known && known->unanswered() > 0)
        give_up_oldest_request(*known);
    while (known && !known->early_responses().empty())
        give_up_oldest_response(*known);
    leave(flow.recognised() && !was_recognised ? "http" : "", flow.foreign());
}

void HttpFilter::describe(uint32_t slot, Fields &fields) const {
    const HttpSummary *known = find_summary(slot);
    if (!known)
        return;
    fields.number("requests", known->request_count);
    fields.number("responses", known->response_count);
    if (const HttpMessage *latest = known->latest_request())
        describe_request(*latest, fields);
    if (known->response_count > 0)
        fields.number("status", known->status);
}

void HttpFilter::on_head(const HttpMessage &message) {
    _body_detail = nullptr;
    if (message.stray)
        return;
    if (const Branch branch = message.is_request() ? request : response; wanted(branch))
        raise(branch, detail_of(message));
    HttpSummary &known = summary();
    if (message.is_request()) {
        add_request(known, message);
    } else if (!message.is_interim()) {
        ++known.response_count;
        known.status = message.status;
    }
}

void HttpFilter::add_request(HttpSummary &known, const HttpMessage &message) {
    // Where the responses are not captured, requests are not kept for long.
    constexpr size_t most_kept_one_sided = 64;
    const size_t most_kept = !wanted(transaction) ? 1
                             : _one_sided         ? most_kept_one_sided
                                                  : HttpPairing::request_limit;
    while (known.unanswered() >= most_kept)
        give_up_oldest_request(known);
    known.add_request(message);

    const auto &early = known.early_responses();
    while (!early.empty() && early.front().head.transaction < message.transaction)
        give_up_oldest_response(known);
    if (early.empty() || early.front().head.transaction != message.transaction)
        return;
    while (known.unanswered() > 1)
        give_up_oldest_request(known);
    raise_transaction(&message, early.front().head, early.front().end);
    known.drop_oldest_unanswered();
    known.drop_oldest_early_response();
}

void HttpFilter::on_body(const HttpMessage &message, const HttpBody &piece) {
    Chunk chunk = piece.chunk;
    const std::less_equal<const uint8_t *> not_after;
    if (!not_after(_input.begin(), chunk.bytes.begin()) ||
        !not_after(chunk.bytes.end(), _input.end())) {
        // The parser decodes the next piece into the same place.
        const bool had_room = _copied <= _most_copied;
        _copied += chunk.bytes.size;
        if (_copied > _most_copied) {
            _counters.inflate_limited += had_room;
            if (had_room)
                on_uninspected(Anomaly::message_limit);
            return;
        }
        chunk.bytes = ascii::bytes_of(_pieces.next().assign(chunk.bytes.text()));
    }
    if (!_body_detail)
        _body_detail = &detail_of(message);
    raise(body, *_body_detail, &chunk);
}

void HttpFilter::on_end(const HttpMessage &message, const HttpEnd &end) {
    if (message.is_request() || message.is_interim() || message.stray)
        return;
    if (message.unpaired)
        return raise_transaction(nullptr, message, end);
    HttpSummary &known = summary();
    while (known.unanswered() > 0 && known.oldest_unanswered().transaction < message.transaction)
        give_up_oldest_request(known);
    if (known.unanswered() > 0 && known.oldest_unanswered().transaction == message.transaction) {
        raise_transaction(&known.oldest_unanswered(), message, end);
        known.drop_oldest_unanswered();
    } else if (message.precedes_request && wanted(transaction)) {
        if (known.early_responses().size() == HttpPairing::response_limit)
            give_up_oldest_response(known);
        known.add_early_response(message, end);
    } else {
        raise_transaction(nullptr, message, end);
    }
}

// A subscriber to these events may be there to stop what it finds. One that only logs
// transactions has no say in what passes.
void HttpFilter::on_uninspected(Anomaly anomaly) {
    report(anomaly, wanted(request) || wanted(response) || wanted(body));
}

void HttpFilter::on_tunnel(const HttpMessage &message) {
    raise(tunnel, detail_of(message));
}

// A copy may go on borrowing the event's bytes, which last as long as it must.
const HttpMessage *HttpFilter::copy_of(const HttpMessage &message) {
    return &(_messages.next() = message);
}

HttpDetail &HttpFilter::detail_of(const HttpMessage &message) {
    HttpDetail &detail = _details.next() = {};
    detail.source = this;
    (message.is_request() ? detail.request : detail.response) = copy_of(message);
    return detail;
}

void HttpFilter::raise_transaction(const HttpMessage *asked, const HttpMessage &answer,
                                   const HttpEnd &end) {
    if (!wanted(transaction))
        return;
    HttpDetail &detail = detail_of(answer);
    detail.request = asked ? copy_of(*asked) : nullptr;
    detail.end = end;
    detail.end.next_start = {}; // it does not outlast the parser's call
    raise(transaction, detail);
}

void HttpFilter::give_up_oldest_request(HttpSummary &known) {
    if (wanted(transaction))
        raise(transaction, detail_of(known.oldest_unanswered()));
    known.drop_oldest_unanswered();
}

void HttpFilter::give_up_oldest_response(HttpSummary &known) {
    const HttpSummary::EarlyResponse &oldest = known.early_responses().front();
    raise_transaction(nullptr, oldest.head, oldest.end);
    known.drop_oldest_early_response();
}

} // namespace weir::proto
