// The HTTP parser as a filter.
#pragma once

#include <list>

#include "engine/event/described_detail.hh"
#include "proto/http/parser.hh"
#include "proto/parser_filter.hh"

namespace weir::proto {

/// A `transaction` has whichever of the two messages were seen. Other events have the one that
/// they are about.
struct HttpDetail final : DescribedDetail {
    const HttpMessage *request = nullptr;
    const HttpMessage *response = nullptr;
    HttpEnd end; ///< of a transaction's response

    void describe(Fields &fields) const override;
};

/// What is remembered of a flow: its latest request, and the messages that await the other half of
/// their transaction.
class HttpSummary {
  public:
    struct EarlyResponse {
        HttpMessage head;
        HttpEnd end;
    };

    void add_request(const HttpMessage &request);
    /// Null if there has been none.
    const HttpMessage *latest_request() const { return request_count == 0 ? nullptr : &_latest; }
    size_t unanswered() const { return _earlier.size() + _latest_unanswered; }
    const HttpMessage &oldest_unanswered() const {
        return _earlier.empty() ? _latest : _earlier.front();
    }
    void drop_oldest_unanswered();

    void add_early_response(const HttpMessage &response, const HttpEnd &end);
    const std::list<EarlyResponse> &early_responses() const { return _early; }
    void drop_oldest_early_response();

    void clear();
    size_t footprint() const { return _latest.footprint() + _listed_bytes; }

    uint64_t request_count = 0;
    uint64_t response_count = 0;
    unsigned status = 0;

  private:
    HttpMessage _latest;
    std::list<HttpMessage> _earlier; ///< unanswered requests before the latest, oldest first
    std::list<EarlyResponse> _early;
    size_t _listed_bytes = 0;
    bool _latest_unanswered = false;
};

class HttpFilter final : public ParserFilter<HttpParser, HttpFlow, HttpHandler, HttpSummary> {
  public:
    enum Branch : uint8_t { request, response, body, transaction, tunnel };

    static constexpr EventSet also_needs =
        EventSet(EventKind::packet, Hook::receiver) | EventKind::close | EventKind::end;
    static std::vector<std::string> branches();
    static std::vector<std::string> fields();

    HttpFilter(uint32_t capacity, const ParserLimits &limits, ParserCounters &counters)
        : ParserFilter(capacity, limits, counters), _counters(counters),
          _most_copied(std::min(limits.inflate_size, 2 * limits.inflate_allowance)) {}

    void handle(const Event &event, Control &control) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    void on_head(const HttpMessage &message) override;
    void on_body(const HttpMessage &message, const HttpBody &piece) override;
    void on_end(const HttpMessage &message, const HttpEnd &end) override;
    void on_tunnel(const HttpMessage &message) override;
    void on_uninspected(Anomaly anomaly) override;
    bool wants_bodies() const override { return wanted(body); }

    const HttpMessage *copy_of(const HttpMessage &message);
    HttpDetail &detail_of(const HttpMessage &message);
    void add_request(HttpSummary &known, const HttpMessage &message);
    void raise_transaction(const HttpMessage *asked, const HttpMessage &answer, const HttpEnd &end);
    void give_up_oldest_request(HttpSummary &known);
    void give_up_oldest_response(HttpSummary &known);

    ParserCounters &_counters;
    uint64_t _most_copied;
    Bytes _input;
    bool _one_sided = false; ///< no packet has come from the other end
    uint64_t _copied = 0;    ///< body bytes, in this call
    Loans<HttpDetail> _details;
    Loans<HttpMessage> _messages;
    Loans<std::string> _pieces;
    const HttpDetail *_body_detail = nullptr; ///< of the message whose body is being read
};

} // namespace weir::proto
