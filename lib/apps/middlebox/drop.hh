// Drops a packet in such a way that the logs say why.
#pragma once

#include "weir/control.hh"

namespace weir::apps::middlebox {

inline void drop_because(Anomaly reason, Control &control) {
    control.drop_packet();
    control.report(reason);
}

/// For a packet in no flow. If it is malformed, the engine raises the error by itself.
inline void drop_orphan(const Packet &packet, Control &control) {
    control.drop_packet();
    if (packet.anomaly == Anomaly::not_ip)
        control.report(Anomaly::not_ip);
    else if (packet.anomaly == Anomaly::none) // a fragment that no JoinFragments has held back
        control.report(Anomaly::fragment_blocked);
}

} // namespace weir::apps::middlebox
