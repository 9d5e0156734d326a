// What rules see of one packet, and of its flow's counts.
#pragma once

#include "detect/rules/buffer_table.hh"
#include "detect/rules/rule.hh"

namespace weir::detect::rules {

constexpr std::pair<std::string_view, uint8_t> ip_options[] = {
    {"eol", 0x00},  {"nop", 0x01},   {"rr", 0x07},   {"ts", 0x44},    {"sec", 0x82},
    {"lsrr", 0x83}, {"lsrre", 0x84}, {"esec", 0x85}, {"satid", 0x88}, {"ssrr", 0x89}};

/// Each of `ip_options` has a bit of its own, and all other types share one.
uint32_t ip_option_bit(uint8_t type);

/// Whether the packet has each of the fields, with a value that its test accepts.
bool passes(const std::vector<FieldTest> &tests, const Packet &packet);

bool passes(const std::vector<FlowTest> &tests, const Flow &flow, Time time);

/// Empty if the packet has no such part.
Bytes part_of(const Packet &packet, PacketPart part);

/// Where Snort takes the payload to start, which for some ICMP messages is within the header.
Bytes payload_of(const Packet &packet);

} // namespace weir::detect::rules
