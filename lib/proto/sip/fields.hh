// The events and fields of SIP.
#pragma once

#include "proto/sip/message.hh"

namespace weir::proto {

/// A message's event is numbered by its direction.
Schema sip_schema();

} // namespace weir::proto
