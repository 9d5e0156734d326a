// What the first bytes of a message give away.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "weir/bytes.hh"

namespace weir::proto {

namespace port {
constexpr uint16_t ftp_data = 20;
constexpr uint16_t ssh = 22;
constexpr uint16_t dns = 53;
constexpr uint16_t http = 80;
constexpr uint16_t ntp = 123;
constexpr uint16_t tls = 443;
constexpr uint16_t smb = 445;
constexpr uint16_t teredo = 3544;
constexpr uint16_t mdns = 5353;
constexpr uint16_t llmnr = 5355;
} // namespace port

/// For a TLS record, an SSH banner, and the head of an HTTP, RTSP or SIP message: its length, or 0
/// while more is needed. A length, once given, holds whatever bytes follow.
std::optional<size_t> framed_length(std::string_view bytes);

/// The usual port of the protocol that this message plainly belongs to, or 0.
uint16_t usual_port(std::string_view message, bool is_tcp);

/// Whether it starts with a whole LDAPMessage (RFC 4511): a sequence of a number and an operation.
bool is_ldap(Bytes message);

/// Whether nDPI would name a protocol for this port that the message does not bear out.
bool misleads(uint16_t port, std::string_view message, bool is_tcp);

} // namespace weir::proto
