// The protocol of a graph without a framer: each connection is one exchange of two byte streams.
#pragma once

#include "proxy/core/client.hh"

namespace weir::proxy {

const Protocol &relay_protocol();

} // namespace weir::proxy
