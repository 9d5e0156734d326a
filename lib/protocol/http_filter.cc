#include "protocol/http_filter.hh"

#include "protocol/ascii.hh"

namespace weir {
namespace {

void describe_request(const HttpMessage &request, Fields &fields) {
    fields.text("method", request.method());
    fields.text("hostname", host_of(request).name);
    fields.text("url", request.raw_uri());
    fields.text("uri", request.uri());
    fields.text("user_agent", request.header("user-agent"));
}

} // namespace

void HttpDetail::describe(Fields &fields) const {
    if (request)
        describe_request(*request, fields);
    if (response && !response->is_interim())
        fields.number("status", response->status);
}

void HttpSummary::add(const HttpMessage &request) {
    std::rotate(requests.begin(), requests.begin() + (kept - unanswered), requests.begin() + kept);
    if (unanswered == requests.size())
        requests.emplace_back();
    requests[unanswered] = request;
    requests[unanswered].keep();
    kept = ++unanswered;
    ++request_count;
}

size_t HttpSummary::footprint() const {
    size_t size = requests.capacity() * sizeof(HttpMessage);
    for (const HttpMessage &request : requests)
        size += request.footprint();
    return size;
}

std::vector<std::string> HttpFilter::branches() {
    return {"request", "response", "body", "transaction", "tunnel"};
}

std::vector<std::string> HttpFilter::fields() {
    return {"requests", "responses", "method", "hostname", "url", "uri", "user_agent", "status"};
}

void HttpFilter::handle(const Event &event, Control &control) {
    HttpFlow &flow = enter(event, control);
    _details.recall();
    _messages.recall();
    _pieces.recall();
    _input = event.chunk.bytes;
    _copied = 0;
    _body_detail = nullptr;

    const bool was_recognised = flow.recognised();
    parser().handle(flow, event, *this);
    if (event.kind == EventKind::end || flow.foreign())
        if (HttpSummary *known = find_summary(event.slot))
            while (known->unanswered > 0)
                give_up_oldest(*known);
    leave(flow.recognised() && !was_recognised ? "http" : "", flow.foreign());
}

void HttpFilter::describe(uint32_t slot, Fields &fields) const {
    const HttpSummary *known = find_summary(slot);
    if (!known)
        return;
    fields.number("requests", known->request_count);
    fields.number("responses", known->response_count);
    if (known->kept > 0)
        describe_request(known->requests[known->kept - 1], fields);
    if (known->response_count > 0)
        fields.number("status", known->status);
}

void HttpFilter::on_head(const HttpMessage &message) {
    HttpSummary &known = summary();
    if (message.is_request()) {
        while (known.unanswered >= (wanted(transaction) ? HttpParser::pipeline_limit : 1))
            give_up_oldest(known);
        known.add(message);
    } else if (!message.is_interim()) {
        ++known.response_count;
        known.status = message.status;
    }
    if (const Branch branch = message.is_request() ? request : response; wanted(branch))
        raise(branch, detail_of(message));
    _body_detail = nullptr;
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
                on_anomaly(Anomaly::message_limit);
            return;
        }
        chunk.bytes = ascii::bytes_of(_pieces.next().assign(chunk.bytes.text()));
    }
    if (!_body_detail)
        _body_detail = &detail_of(message);
    raise(body, *_body_detail, &chunk);
}

void HttpFilter::on_end(const HttpMessage &message, const HttpEnd &end) {
    if (message.is_request() || message.is_interim())
        return;
    HttpSummary &known = summary();
    while (known.unanswered > 0 && known.oldest_unanswered().transaction < message.transaction)
        give_up_oldest(known);
    const bool paired =
        known.unanswered > 0 && known.oldest_unanswered().transaction == message.transaction;
    if (wanted(transaction)) {
        HttpDetail &detail = detail_of(message);
        detail.request = paired ? copy_of(known.oldest_unanswered()) : nullptr;
        detail.end = end;
        raise(transaction, detail);
    }
    known.unanswered -= paired;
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

void HttpFilter::give_up_oldest(HttpSummary &known) {
    if (wanted(transaction))
        raise(transaction, detail_of(known.oldest_unanswered()));
    --known.unanswered;
}

} // namespace weir
