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
    /// The latest message in this direction. Where a response is due, it is the request for that.
    const HttpMessage *latest_in(Direction direction) const;
    /// The latest response, if it has ended and answers this request.
    const HttpMessage *response_to(const HttpMessage &request) const;
    uint64_t latest_body_size() const { return _latest_body_size; }
    /// The request that a response answers. Null if it is unknown, or no longer kept.
    const HttpMessage *request_of(const HttpMessage &response) const;
    const HttpCounts &counts() const { return _counts; }

    void clear();
    size_t footprint() const {
        return _latest.footprint() + _latest_response.footprint() + _listed_bytes;
    }

  private:
    struct KeptMessage {
        HttpMessage head;
        uint64_t body_size; ///< of a response
        size_t weight;      ///< its memory when it was kept, including its list node
    };

    void keep_in(std::list<KeptMessage> &list, const HttpMessage &head, uint64_t body_size);
    void drop_first_of(std::list<KeptMessage> &list);
    void keep_as_latest(const HttpMessage &response, uint64_t body_size, ParserContext &context);
    void forget_latest_response();
    size_t unanswered() const { return _earlier.size() + _is_latest_unanswered; }
    const HttpMessage &oldest_unanswered() const {
        return _earlier.empty() ? _latest : _earlier.front().head;
    }
    void drop_oldest_unanswered();
    void give_up_oldest_request(ParserContext &context);
    void give_up_oldest_response(ParserContext &context);

    HttpCounts _counts;
    HttpMessage _latest;
    std::list<KeptMessage> _earlier; ///< unanswered requests before the latest, oldest first
    std::list<KeptMessage> _early;   ///< responses that the capture has before their requests
    /// For the alerts of rules: the latest response that has ended, until a later transaction begins.
    HttpMessage _latest_response;
    std::list<KeptMessage> _answered; ///< its request, unless that is `_latest`
    uint64_t _latest_body_size = 0;
    size_t _listed_bytes = 0;
    bool _is_latest_unanswered = false;
    bool _has_latest_response = false;
};

} // namespace weir::proto
