// The HTTP parser as a filter.
#pragma once

#include "described_detail.hh"
#include "protocol/http_parser.hh"
#include "protocol/parser_filter.hh"

namespace weir {

/// A `transaction` has whichever of the two messages were seen. Other events have the one that
/// they are about.
struct HttpDetail final : DescribedDetail {
    const HttpMessage *request = nullptr;
    const HttpMessage *response = nullptr;
    HttpEnd end; ///< of a transaction's response

    void describe(Fields &fields) const override;
};

/// The latest request of a flow, and those before it that await their responses.
struct HttpSummary {
    std::vector<HttpMessage> requests; ///< oldest first; those beyond `kept` are spare
    size_t kept = 0;
    size_t unanswered = 0; ///< the last of those kept
    uint64_t request_count = 0;
    uint64_t response_count = 0;
    unsigned status = 0;

    void add(const HttpMessage &request);
    const HttpMessage &oldest_unanswered() const { return requests[kept - unanswered]; }
    void clear() { kept = unanswered = request_count = response_count = status = 0; }
    size_t footprint() const;
};

class HttpFilter final : public ParserFilter<HttpParser, HttpFlow, HttpHandler, HttpSummary> {
  public:
    enum Branch : uint8_t { request, response, body, transaction, tunnel };

    static constexpr EventSet also_needs = EventSet(EventKind::close) | EventKind::end;
    static std::vector<std::string> branches();
    static std::vector<std::string> fields();

    HttpFilter(uint32_t capacity, const ParserLimits &limits, ParserCounters &counters)
        : ParserFilter(capacity, limits, counters), _counters(counters),
          _most_copied(limits.inflate_size) {}

    void handle(const Event &event, Control &control) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    void on_head(const HttpMessage &message) override;
    void on_body(const HttpMessage &message, const HttpBody &piece) override;
    void on_end(const HttpMessage &message, const HttpEnd &end) override;
    void on_tunnel(const HttpMessage &message) override;
    bool wants_bodies() const override { return wanted(body); }

    const HttpMessage *copy_of(const HttpMessage &message);
    HttpDetail &detail_of(const HttpMessage &message);
    void give_up_oldest(HttpSummary &known);

    ParserCounters &_counters;
    uint64_t _most_copied;
    Bytes _input;
    uint64_t _copied = 0; ///< body bytes, in this call
    Loans<HttpDetail> _details;
    Loans<HttpMessage> _messages;
    Loans<std::string> _pieces;
    const HttpDetail *_body_detail = nullptr; ///< of the message whose body is being read
};

} // namespace weir
