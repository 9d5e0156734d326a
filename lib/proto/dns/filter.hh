// The DNS parser as a filter.
#pragma once

#include "engine/event/described_detail.hh"
#include "proto/dns/parser.hh"
#include "proto/parser_filter.hh"

namespace weir::proto {

struct DnsDetail final : DescribedDetail {
    DnsMessage message;
    uint64_t number = 0; ///< of the message in its flow, from 0
    std::string wire;    ///< what `message` borrows

    void describe(Fields &fields) const override;
};

struct DnsSummary {
    uint64_t queries = 0;
    uint64_t responses = 0;
    std::string name; ///< of the latest question
    uint16_t type = 0;
    uint16_t rcode = 0;

    void clear() { queries = responses = type = rcode = 0; }
    size_t footprint() const { return name.capacity(); }
};

class DnsFilter final : public ParserFilter<DnsParser, DnsFlow, DnsHandler, DnsSummary> {
  public:
    enum Branch : uint8_t { query, response };

    static constexpr EventSet datagrams{EventKind::packet, Hook::sender};
    static std::vector<std::string> branches() { return {"query", "response"}; }
    static std::vector<std::string> fields();

    /// Without `reads_tcp`, it expects no `data` events, and leaves TCP flows at once.
    DnsFilter(uint32_t capacity, const ParserLimits &limits, ParserCounters &counters,
              bool reads_tcp)
        : ParserFilter(capacity, limits, counters), _reads_tcp(reads_tcp) {}

    void handle(const Event &event, Control &control) override;
    void describe(uint32_t slot, Fields &fields) const override;

  private:
    void on_message(const DnsMessage &message) override;

    Loans<DnsDetail> _details;
    bool _reads_tcp;
};

} // namespace weir::proto
