// The flow key of what the built-in layers have decoded.
#pragma once

#include "packet/decode/layer.hh"
#include "packet/decode/transport.hh"
#include "weir/flow_key.hh"

namespace weir::packet {

/// Returns which end of the key sent the datagram.
inline uint8_t write_key(FlowKey &key, const Datagram &datagram, const Transport &transport,
                         const Tags &tags) {
    return write_key(key, {datagram.source, datagram.destination, transport.source_port,
                           transport.destination_port, datagram.protocol, datagram.version,
                           tags.vlan, tags.tunnel});
}

/// Whether the key has ports and they were read. They are zeros if only later fragments were seen.
inline bool knows_ports(const FlowKey &key) {
    return key.has_ports() && (key.port[0] | key.port[1]) != 0;
}

} // namespace weir::packet
