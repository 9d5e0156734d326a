// The `dns` member of an EVE record, in version 2 of Suricata's format.
#pragma once

#include "output/json_writer.hh"
#include "proto/dns/message.hh"

namespace weir::proto {

/// `question` is null for a query that has none, such as one that only asks for a cookie.
void add_dns_query(output::JsonWriter &json, const DnsMessage &message, const DnsRecord *question,
                   uint64_t number);
void add_dns_answer(output::JsonWriter &json, const DnsMessage &message);

} // namespace weir::proto
