// Tells which HTTP response answers which request.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>

#include "base/lru_pool.hh"
#include "weir/flow.hh"

namespace weir::proto {

/// What a request means for the framing of its response.
enum class RequestKind : uint8_t { unknown, plain, head, connect, upgrade };

/// Where a message stands in its connection.
struct MessagePosition {
    static constexpr uint64_t unknown = UINT64_MAX;

    uint64_t begin; ///< in its own stream
    uint64_t acked; ///< how much of the other stream its sender had received, or `unknown`
};

/// Messages pair in order. Where the capture has lost or swapped some, acknowledgment numbers
/// correct that: a response acknowledges its request, and a request cannot acknowledge its
/// response. All zero is a new connection.
class HttpPairing {
  public:
    /// The most requests that may await their responses.
    static constexpr uint32_t request_limit = 65'536;
    /// The most responses that may await their requests.
    static constexpr uint32_t response_limit = 256;

    struct Waiting {
        MessagePosition position;
        uint32_t transaction;
        RequestKind kind;
        bool is_lost; ///< a placeholder for a message that began in a gap
    };
    /// State that few connections need, and that is therefore kept in a separate pool.
    struct Backlog {
        std::deque<Waiting> waiting;                      ///< the waiting messages after `_first`
        std::array<std::map<uint64_t, uint64_t>, 2> acks; ///< by direction and stream offset

        size_t footprint() const;
    };
    using Store = LruPool<Backlog>;

    struct Match {
        uint32_t transaction;
        RequestKind kind = RequestKind::unknown; ///< of a response's request
        bool found = false;        ///< the other message of the transaction was already waiting
        bool is_uncertain = false; ///< messages may have been lost before this response
    };

    Match add_request(Store &store, MessagePosition position, RequestKind kind);
    /// An `interim` response leaves its request waiting. With `may_wait`, one that finds no request
    /// waits for it.
    Match add_response(Store &store, MessagePosition position, bool interim, bool may_wait);
    /// Bytes were lost. `message_begin` is given if a message was due where they began.
    void note_gap(Store &store, bool of_requests, std::optional<uint64_t> message_begin);
    /// The next response acknowledges a request that has not been seen. If responses were lost
    /// before it, they answered all the earlier requests.
    void note_unseen_request(Store &store);
    /// The connection's first messages were not seen.
    void note_midstream() { _after_loss = true; }

    /// Remembers the acknowledgment of a segment that waits behind a hole.
    void keep_ack(Store &store, Direction direction, MessagePosition position);
    std::optional<uint64_t> take_ack(Store &store, Direction direction, uint64_t begin);

    /// The transaction that the next request will have, unless messages turn out to be lost.
    uint32_t next_request_number() const {
        return _count != 0 && !_requests_wait ? _first.transaction : _transactions;
    }
    bool awaits_response() const { return _count != 0 && _requests_wait; }
    /// Why requests were forgotten, if any were since the last call.
    Anomaly take_loss();
    void release(Store &store) { store.release(_backlog); }

  private:
    Backlog *find_backlog(Store &store);
    Backlog &backlog(Store &store);
    void push(Store &store, bool is_request, const Waiting &message);
    void pop(Store &store);
    bool first_was_answered(Store &store, MessagePosition response);

    /// The oldest message that waits for the other half of its transaction.
    Waiting _first;
    PoolHandle _backlog;
    uint32_t _count;
    uint32_t _transactions;
    Anomaly _loss;
    bool _requests_wait;  ///< the waiting messages are requests, and not responses
    bool _after_loss;     ///< messages may have been lost, so order alone cannot be trusted
    bool _responses_lost; ///< responses were lost since the last one that was seen
};

} // namespace weir::proto
