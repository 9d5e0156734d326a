// Puts requests and responses together, and raises HTTP's `transaction` event.
#pragma once

#include <list>

#include "proto/http/fields.hh"

namespace weir::proto {

/// What is remembered of a flow: its latest request, and the messages that await the other half of
/// their transaction.
class HttpTransactions {
  public:
    void add_request(const HttpMessage &request, ParserContext &context);
    /// The head of a final response has come, so earlier requests will get no answer.
    void begin_response(const HttpMessage &response, ParserContext &context);
    /// A final response has ended.
    void end_response(const HttpMessage &response, uint64_t body_size, ParserContext &context);
    /// No more messages will come, so each one that waits is raised alone.
    void flush(ParserContext &context);

    /// Null if there has been none.
    const HttpMessage *latest_request() const { return _counts.requests == 0 ? nullptr : &_latest; }
    /// The request that a response answers, until that response has ended. Null if it is unknown.
    const HttpMessage *request_of(const HttpMessage &response) const;
    const HttpCounts &counts() const { return _counts; }

    void clear();
    size_t footprint() const { return _latest.footprint() + _listed_bytes; }

  private:
    /// A response that the capture has before its request.
    struct EarlyResponse {
        HttpMessage head;
        uint64_t body_size;
    };

    static size_t weight_of(const HttpMessage &message);
    size_t unanswered() const { return _earlier.size() + _is_latest_unanswered; }
    const HttpMessage &oldest_unanswered() const {
        return _earlier.empty() ? _latest : _earlier.front();
    }
    void drop_oldest_unanswered();
    void drop_oldest_early_response();
    void give_up_oldest_request(ParserContext &context);
    void give_up_oldest_response(ParserContext &context);

    HttpCounts _counts;
    HttpMessage _latest;
    std::list<HttpMessage> _earlier; ///< unanswered requests before the latest, oldest first
    std::list<EarlyResponse> _early;
    size_t _listed_bytes = 0;
    bool _is_latest_unanswered = false;
};

} // namespace weir::proto
