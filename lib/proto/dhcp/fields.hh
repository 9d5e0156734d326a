// The events and fields of DHCP.
#pragma once

#include "proto/dhcp/message.hh"
#include "weir/schema.hh"

namespace weir::proto {

struct DhcpDetail final : Transaction {
    explicit DhcpDetail(Bytes wire) : message(wire) {}

    DhcpMessage message;
};

/// A message's event is numbered by its direction.
Schema dhcp_schema();

} // namespace weir::proto
