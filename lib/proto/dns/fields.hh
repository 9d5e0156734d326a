// The events and fields of DNS.
#pragma once

#include "proto/dns/message.hh"
#include "weir/schema.hh"

namespace weir::proto {

namespace dns_event {
enum : uint8_t { query, response };
} // namespace dns_event

/// What is remembered of a flow.
struct DnsSummary {
    uint64_t queries = 0;
    uint64_t responses = 0;
    std::string name; ///< of the latest question
    uint16_t type = 0;
    uint16_t rcode = 0;

    struct Latest {
        std::string wire;
        uint64_t number = 0;
    };
    std::array<Latest, 2> latest; ///< the latest message in each direction

    void clear() {
        queries = responses = type = rcode = 0;
        for (Latest &message : latest)
            message.wire.clear();
    }
    size_t footprint() const {
        return name.capacity() + latest[0].wire.capacity() + latest[1].wire.capacity();
    }
};

/// An event has `message`. A flow's summary has only `flow`.
struct DnsDetail final : Transaction {
    DnsMessage message;
    uint64_t number = 0; ///< of the message in its flow, from 0
    const DnsSummary *flow = nullptr;

    /// A query gives a record for each question.
    void for_each_record(const std::function<void(const Transaction &)> &write) const override;
    std::optional<uint64_t> id_in_alert() const override { return number; }
    /// An alert has the questions of a query as the list `query`, or a response as `answer`.
    bool describe_in_alert(FieldValue &object) const override;
    /// The first question, or the one whose record is being written. Null if there is none.
    const DnsRecord *question() const;

  private:
    mutable const DnsRecord *_logged_question = nullptr;
};

Schema dns_schema();

} // namespace weir::proto
