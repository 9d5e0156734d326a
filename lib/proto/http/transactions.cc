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
    const bool is_needed =
        context.wanted(http_event::transaction) || context.wanted(http_event::response) ||
        context.stream_wanted(http_event::body) || context.files_wanted() || context.listener();
    const size_t most_kept = !is_needed     ? 1
                             : is_one_sided ? most_kept_one_sided
                                            : HttpPairing::request_limit;
    while (unanswered() >= most_kept)
        give_up_oldest_request(context);
    if (std::exchange(_is_latest_unanswered, true))
        keep_in(_earlier, _latest, 0);
    else
        forget_latest_response();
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
    drop_first_of(_early);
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
    keep_as_latest(response, body_size, context);
    if (response.unpaired)
        return raise_transaction(nullptr, response, body_size, context);
    while (unanswered() > 0 && oldest_unanswered().transaction < response.transaction)
        give_up_oldest_request(context);
    if (unanswered() > 0 && oldest_unanswered().transaction == response.transaction) {
        raise_transaction(&oldest_unanswered(), response, body_size, context);
        if (_has_latest_response && !_earlier.empty())
            _answered.splice(_answered.end(), _earlier, _earlier.begin());
        else
            drop_oldest_unanswered();
    } else if (response.precedes_request && context.wanted(http_event::transaction)) {
        if (_early.size() == HttpPairing::response_limit)
            give_up_oldest_response(context);
        keep_in(_early, response, body_size);
    } else {
        raise_transaction(nullptr, response, body_size, context);
    }
}

const HttpMessage *HttpTransactions::request_of(const HttpMessage &response) const {
    if (response.unpaired || response.stray)
        return nullptr;
    for (const std::list<KeptMessage> *list : {&_answered, &_earlier})
        for (const KeptMessage &request : *list)
            if (request.head.transaction >= response.transaction)
                return request.head.transaction == response.transaction ? &request.head : nullptr;
    return _counts.requests != 0 && _latest.transaction == response.transaction ? &_latest
                                                                                : nullptr;
}

const HttpMessage *HttpTransactions::latest_in(Direction direction) const {
    if (_has_latest_response && _latest_response.direction == direction)
        return &_latest_response;
    const HttpMessage *request = latest_request();
    return request && request->direction != direction ? &oldest_unanswered() : request;
}

const HttpMessage *HttpTransactions::response_to(const HttpMessage &request) const {
    const bool answers = _has_latest_response && !_latest_response.unpaired &&
                         _latest_response.transaction == request.transaction;
    return answers ? &_latest_response : nullptr;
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
    _answered.clear();
    _listed_bytes = 0;
    _is_latest_unanswered = _has_latest_response = false;
}

void HttpTransactions::keep_in(std::list<KeptMessage> &list, const HttpMessage &head,
                               uint64_t body_size) {
    KeptMessage &kept = list.emplace_back(KeptMessage{head, body_size, 0});
    kept.head.keep();
    kept.weight = sizeof(KeptMessage) + 4 * sizeof(void *) + kept.head.footprint();
    _listed_bytes += kept.weight;
}

void HttpTransactions::drop_first_of(std::list<KeptMessage> &list) {
    _listed_bytes -= list.front().weight;
    list.pop_front();
}

void HttpTransactions::keep_as_latest(const HttpMessage &response, uint64_t body_size,
                                      ParserContext &context) {
    forget_latest_response();
    if (!context.listener())
        return;
    _latest_response = response;
    _latest_response.keep();
    _latest_body_size = body_size;
    _has_latest_response = true;
}

void HttpTransactions::forget_latest_response() {
    _has_latest_response = false;
    if (!_answered.empty())
        drop_first_of(_answered);
}

void HttpTransactions::drop_oldest_unanswered() {
    if (_earlier.empty())
        _is_latest_unanswered = false;
    else
        drop_first_of(_earlier);
}

void HttpTransactions::give_up_oldest_request(ParserContext &context) {
    if (context.wanted(http_event::transaction))
        context.raise(http_event::transaction,
                      lasting_detail(oldest_unanswered(), context.arena()));
    drop_oldest_unanswered();
}

void HttpTransactions::give_up_oldest_response(ParserContext &context) {
    raise_transaction(nullptr, _early.front().head, _early.front().body_size, context);
    drop_first_of(_early);
}

} // namespace weir::proto
