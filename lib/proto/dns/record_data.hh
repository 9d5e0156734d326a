// The resource records of a DNS message, as the values of fields.
#pragma once

#include "proto/dns/message.hh"
#include "weir/schema.hh"

namespace weir::proto {

/// A list with an object for each record. It gives nothing if the section is empty.
void write_section(const DnsMessage &message, DnsMessage::Section section, FieldValue &out);
/// An object with a list of data for each type. It gives nothing if no answer has readable data.
void write_grouped_answers(const DnsMessage &message, FieldValue &out);

} // namespace weir::proto
