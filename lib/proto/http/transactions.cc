#include "proto/http/transactions.hh"

#include <utility>

#include "proto/http/pairing.hh"

namespace weir::proto {
namespace {

/// `request` is null if it was not seen.
void raise_transaction(const HttpMessage *request, const HttpMessage &response, uint64_t body_size,
                       ParserContext &context) {
    if (!context.wanted(http_event::transaction))
        return;
    HttpDetail &detail = lasting_detail(response, context.arena());
    if (request)
        detail.request = &context.arena().make<HttpMessage>(*request);
    detail.body_size = body_size;
    context.raise(http_event::transaction, detail);
}

} // namespace

void HttpTransactions::add_request(const HttpMessage &request, ParserContext &context) {
    // Where the responses are not captured, requests are not kept for long.
    constexpr size_t most_kept_one_sided = 64;
    const bool is_one_sided = context.event().flow->packets[opposite(request.direction)] == 0;
    const bool is_needed = context.wanted(http_event::transaction) ||
                           context.wanted(http_event::response) ||
                           context.stream_wanted(http_event::body) || context.files_wanted();
    const size_t most_kept = !is_needed     ? 1
                             : is_one_sided ? most_kept_one_sided
                                            : HttpPairing::request_limit;
    while (unanswered() >= most_kept)
        give_up_oldest_request(context);
    if (std::exchange(_is_latest_unanswered, true))
        _listed_bytes += weight_of(_earlier.emplace_back(_latest));
    _latest = request;
    _latest.keep();
    ++_counts.requests;

    while (!_early.empty() && _early.front().head.transaction < request.transaction)
        give_up_oldest_response(context);
    if (_early.empty() || _early.front().head.transaction != request.transaction)
        return;
    while (unanswered() > 1)
        give_up_oldest_request(context);
    raise_transaction(&request, _early.front().head, _early.front().body_size, context);
    drop_oldest_unanswered();
    drop_oldest_early_response();
}

void HttpTransactions::begin_response(const HttpMessage &response, ParserContext &context) {
    while (!response.unpaired && unanswered() > 0 &&
           oldest_unanswered().transaction < response.transaction)
        give_up_oldest_request(context);
    ++_counts.responses;
    _counts.status = response.status;
}

void HttpTransactions::end_response(const HttpMessage &response, uint64_t body_size,
                                    ParserContext &context) {
    if (response.unpaired)
        return raise_transaction(nullptr, response, body_size, context);
    while (unanswered() > 0 && oldest_unanswered().transaction < response.transaction)
        give_up_oldest_request(context);
    if (unanswered() > 0 && oldest_unanswered().transaction == response.transaction) {
        raise_transaction(&oldest_unanswered(), response, body_size, context);
        drop_oldest_unanswered();
    } else if (response.precedes_request && context.wanted(http_event::transaction)) {
        if (_early.size() == HttpPairing::response_limit)
            give_up_oldest_response(context);
        HttpMessage &head = _early.emplace_back(EarlyResponse{response, body_size}).head;
        head.keep();
        _listed_bytes += weight_of(head);
    } else {
        raise_transaction(nullptr, response, body_size, context);
    }
}

const HttpMessage *HttpTransactions::request_of(const HttpMessage &response) const {
    if (response.unpaired || response.stray)
        return nullptr;
    for (const HttpMessage &request : _earlier)
        if (request.transaction >= response.transaction)
            return request.transaction == response.transaction ? &request : nullptr;
    return _is_latest_unanswered && _latest.transaction == response.transaction ? &_latest
                                                                                : nullptr;
}

void HttpTransactions::flush(ParserContext &context) {
    while (unanswered() > 0)
        give_up_oldest_request(context);
    while (!_early.empty())
        give_up_oldest_response(context);
}

void HttpTransactions::clear() {
    _counts = {};
    _earlier.clear();
    _early.clear();
    _listed_bytes = 0;
    _is_latest_unanswered = false;
}

/// The memory for a kept message, including its list node.
size_t HttpTransactions::weight_of(const HttpMessage &message) {
    return sizeof(EarlyResponse) + 4 * sizeof(void *) + message.footprint();
}

void HttpTransactions::drop_oldest_unanswered() {
    if (_earlier.empty()) {
        _is_latest_unanswered = false;
    } else {
        _listed_bytes -= weight_of(_earlier.front());
        _earlier.pop_front();
    }
}

void HttpTransactions::drop_oldest_early_response() {
    _listed_bytes -= weight_of(_early.front().head);
    _early.pop_front();
}

void HttpTransactions::give_up_oldest_request(ParserContext &context) {
    if (context.wanted(http_event::transaction))
        context.raise(http_event::transaction,
                      lasting_detail(oldest_unanswered(), context.arena()));
    drop_oldest_unanswered();
}

void HttpTransactions::give_up_oldest_response(ParserContext &context) {
    raise_transaction(nullptr, _early.front().head, _early.front().body_size, context);
    drop_oldest_early_response();
}

} // namespace weir::proto
