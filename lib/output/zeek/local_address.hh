// Which addresses Zeek calls local when it is told nothing about the site.
#pragma once

#include "weir/packet.hh"

namespace weir::output {

/// Whether the address is in a block that is not routed on the Internet.
bool is_local(const Address &address, uint8_t ip_version);

} // namespace weir::output
