// The limits and policies of decoding, with their defaults.
#pragma once

#include <cstdint>

#include "weir/bytes.hh"

namespace weir::packet {

struct DecodeOptions {
    static constexpr uint32_t max_tunnel_depth = 16;

    uint32_t tunnel_depth = max_tunnel_depth; ///< tunnels opened per packet; 0 opens none
    bool key_on_vlan = true;                  ///< VLAN IDs tell flows apart
    bool key_on_tunnel = false;      ///< VNIs, GRE keys and the like are part of the flow key
    bool teredo_on_any_port = false; ///< go by the payload's shape, not only by port 3544
    bool verify_checksums = false;   ///< mark packets with `Anomaly::bad_checksum`
    Time fragment_timeout = 60 * second;
    uint64_t fragment_memory = 32 * mebibyte; ///< bytes, bookkeeping included
    /// Without `key_on_tunnel`, those identifiers still tell flows apart, but the two directions of
    /// a flow may have different ones.
    bool pair_tunnel_ids = true;
    bool forwarding = false; ///< set by the engine, from `FlowOptions`
};

} // namespace weir::packet
