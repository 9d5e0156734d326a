// The link header with which an interface's frames are captured.
#pragma once

#include "base/network_interface.hh"

namespace weir::io::live {

/// The link type of its frames. Those with a header that Weir does not know lose it.
uint16_t link_of(const NetworkInterface &interface);
bool keeps_link_header(const NetworkInterface &interface);

} // namespace weir::io::live
