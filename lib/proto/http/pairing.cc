#include "proto/http/pairing.hh"

#include <utility>

namespace weir::proto {
namespace {

constexpr uint64_t unknown = MessagePosition::unknown;
constexpr size_t most_acks = 4096;

/// Whether the response can be the answer to the request. It is false only if the acknowledgment
/// numbers rule that out.
bool may_answer(MessagePosition response, MessagePosition request) {
    return response.acked > request.begin &&
           (request.acked == unknown || request.acked <= response.begin);
}

} // namespace

size_t HttpPairing::Backlog::footprint() const {
    constexpr size_t deque_overhead = 640;
    constexpr size_t map_node = 64;
    return deque_overhead + waiting.size() * sizeof(Waiting) +
           (acks[0].size() + acks[1].size()) * map_node;
}

HttpPairing::Match HttpPairing::add_request(Store &store, MessagePosition position,
                                            RequestKind kind) {
    while (_count != 0 && !_requests_wait) {
        const Waiting response = _first;
        pop(store);
        if (!_after_loss || may_answer(response.position, position))
            return {response.transaction, kind, true};
    }
    push(store, true, {position, _transactions, kind, kind == RequestKind::unknown});
    return {_transactions++};
}

HttpPairing::Match HttpPairing::add_response(Store &store, MessagePosition position, bool interim,
                                             bool may_wait) {
    while (awaits_response() && first_was_answered(store, position))
        pop(store);
    _responses_lost = false;
    if (awaits_response() && (!_after_loss || may_answer(position, _first.position))) {
        const Waiting request = _first;
        if (!interim)
            pop(store);
        const bool is_uncertain = _after_loss;
        _after_loss &= _count != 0 || request.is_lost;
        return {request.transaction, request.kind, true, is_uncertain};
    }
    if (interim)
        return {_transactions};
    if (may_wait && !awaits_response())
        push(store, false, {position, _transactions, RequestKind::unknown, false});
    return {_transactions++};
}

/// Whether the response to the oldest waiting request was lost in a gap. That is so if the next
/// request was sent after more bytes had come from the server, and had reached the server when this
/// response was sent.
bool HttpPairing::first_was_answered(Store &store, MessagePosition response) {
    if (_count < 2 || !(_responses_lost || _first.is_lost) || response.acked == unknown)
        return false;
    const Backlog *others = find_backlog(store);
    if (!others)
        return false;
    const MessagePosition next = others->waiting.front().position;
    if (next.acked == unknown)
        return _responses_lost && others->waiting.front().is_lost && may_answer(response, next);
    return may_answer(response, next) && (_first.is_lost || next.acked > _first.position.acked);
}

void HttpPairing::note_unseen_request(Store &store) {
    while (_responses_lost && awaits_response())
        pop(store);
}

void HttpPairing::note_gap(Store &store, bool of_requests, std::optional<uint64_t> message_begin) {
    _after_loss = true;
    _responses_lost |= !of_requests;
    if (!message_begin)
        return;
    const MessagePosition position{*message_begin, unknown};
    if (of_requests)
        add_request(store, position, RequestKind::unknown);
    else if (!awaits_response())
        push(store, false, {position, _transactions++, RequestKind::unknown, true});
    else if (may_answer(position, _first.position))
        pop(store);
}

void HttpPairing::keep_ack(Store &store, Direction direction, MessagePosition position) {
    auto &acks = backlog(store).acks[direction];
    if (acks.size() < most_acks)
        acks.emplace(position.begin, position.acked);
    store.touch(_backlog);
}

std::optional<uint64_t> HttpPairing::take_ack(Store &store, Direction direction, uint64_t begin) {
    Backlog *kept = find_backlog(store);
    if (!kept)
        return std::nullopt;
    auto &acks = kept->acks[direction];
    const auto found = acks.find(begin);
    const auto acked = found == acks.end() ? std::nullopt : std::optional(found->second);
    acks.erase(acks.begin(), acks.upper_bound(begin));
    return acked;
}

Anomaly HttpPairing::take_loss() {
    return std::exchange(_loss, Anomaly::none);
}

/// Null if there is none. If it was evicted, only the first waiting message is left.
HttpPairing::Backlog *HttpPairing::find_backlog(Store &store) {
    Backlog *found = store.find(_backlog);
    if (!found && _backlog) {
        _backlog = {};
        if (_count > 1) {
            _count = 1;
            _loss = Anomaly::state_evicted;
        }
    }
    return found;
}

HttpPairing::Backlog &HttpPairing::backlog(Store &store) {
    if (Backlog *found = find_backlog(store))
        return *found;
    return store.acquire(_backlog) = {};
}

void HttpPairing::push(Store &store, bool is_request, const Waiting &message) {
    if (_count == (is_request ? request_limit : response_limit)) {
        pop(store);
        if (is_request)
            _loss = Anomaly::message_limit;
    }
    if (_count == 0) {
        _first = message;
        _requests_wait = is_request;
    } else {
        backlog(store).waiting.push_back(message);
        store.touch(_backlog);
    }
    ++_count;
}

void HttpPairing::pop(Store &store) {
    Backlog *others = _count > 1 ? find_backlog(store) : nullptr;
    --_count;
    if (!others)
        return;
    _first = others->waiting.front();
    others->waiting.pop_front();
    store.touch(_backlog);
}

} // namespace weir::proto
