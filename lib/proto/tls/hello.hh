// The names of TLS versions. hello.cc also computes the fingerprints of a `TlsHello`.
#pragma once

#include <string>

#include "weir/tls_hello.hh"

namespace weir::proto {

/// As Suricata spells it: `TLS 1.2`, `TLSv1`, `SSLv3`, `0x7f17`.
std::string tls_version_name(uint16_t version);

} // namespace weir::proto
