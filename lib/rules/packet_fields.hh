// What rules see of one packet.
#pragma once

#include "rules/rule.hh"

namespace weir::rules {

/// Whether the packet has each of the fields, with a value that its test accepts.
bool passes(const std::vector<FieldTest> &tests, const Packet &packet);

/// Where Snort takes the payload to start, which for some ICMP messages is within the header.
Bytes payload_of(const Packet &packet);

} // namespace weir::rules
