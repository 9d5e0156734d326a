#include <click/config.h>
#include "checkside.hh"
#include <click/packet_anno.hh>
#include "../base/support.hh"
#include "apps/middlebox/wire.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;

int CheckSide::configure(Vector<String> &conf, ErrorHandler *errh) {
    String networks;
    if (Args(conf, this, errh).read_mp("NETWORKS", networks).complete() < 0)
        return -1;
    return weir::host::guarded(
        errh, [&] { _inside = middlebox::Networks(weir::host::to_std(networks)); });
}

void CheckSide::relay(int port, Packet *packet, Outputs &outputs) {
    SET_PAINT_ANNO(packet, port);
    const bool spoofed = is_spoofed(bytes_of(*packet), port == 0);
    if (spoofed) {
        ++_spoofed;
        report(packet, weir::Anomaly::spoofed_source);
    }
    outputs[spoofed].append(packet);
}

bool CheckSide::is_spoofed(weir::Bytes frame, bool from_inside) const {
    const middlebox::Link link = middlebox::read_link(frame);
    const weir::Bytes ip = frame.after(link.size);
    const size_t least = link.ip_version() == 4 ? weir::ipv4_header_size : weir::ipv6_header_size;
    // Let malformed and non-IP frames through, since the chain reports those itself.
    if (link.ip_version() == 0 || ip.size < least || ip[0] >> 4 != link.ip_version())
        return false;
    const weir::Bytes source = middlebox::source_in(ip);
    return _inside.contains(source) != from_inside && !_either.contains(source);
}

void CheckSide::add_handlers() {
    add_counter("spoofed", _spoofed);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(CheckSide)
