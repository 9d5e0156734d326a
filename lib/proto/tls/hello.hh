// The names of TLS versions. hello.cc also computes the fingerprints of a `TlsHello`.
#pragma once

#include <string>

#include "weir/tls_hello.hh"

namespace weir::proto {

/// As Suricata spells it: `TLS 1.2`, `TLSv1`, `SSLv3`, `TLS 1.3 draft-23`.
std::string tls_version_name(uint16_t version);
/// `TlsHello::version`, except that the drafts which took the number of TLS 1.3 count as draft 1.
uint16_t logged_version(const TlsHello &hello);
/// Whether the handshake is encrypted after the hellos, as it is from TLS 1.3 and DTLS 1.3 on.
bool hides_certificates(uint16_t version);

} // namespace weir::proto
