// A frame's outermost headers, judged as Snort's decoder would judge them.
//
// The engine's decoder looks through tunnels and tolerates what it can. The link needs the
// opposite: it marks a packet as checked only if Snort's decoder would raise no event for it.
#pragma once

#include "io/snort/framing.hh"

namespace weir::io::snort {

class OuterHeaders {
  public:
    OuterHeaders(const Framing &framing, Bytes frame);

    /// A hash that is equal for both directions of a flow and for its fragments. It is 0 if no IP
    /// header follows the VLAN tags.
    uint32_t address_hash() const;

    /// Whole, unfragmented, untunnelled TCP or UDP with ordinary addresses, flags and options.
    bool is_regular() const { return !_transport.empty(); }
    /// Regular, and neither SYN, FIN nor RST: a cached verdict can stand in for Snort's.
    bool is_routine() const;
    bool is_tcp() const { return _protocol == protocol::tcp; }
    /// A regular SYN without ACK.
    bool opens_connection() const;
    /// Regular IPv4 with right checksums.
    bool passes_all_checks() const;

  private:
    void read_ipv4(Bytes ip);
    void read_ipv6(Bytes ip);
    void read_transport(Bytes segment);

    Bytes _ipv4_header;
    Bytes _source;
    Bytes _destination;
    Bytes _transport; ///< with its payload; empty unless regular
    uint8_t _protocol = 0;
};

uint32_t hash_of_pair(Bytes one, Bytes other);

} // namespace weir::io::snort
