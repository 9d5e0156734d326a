#include <click/config.h>
#include "splitfragments.hh"
#include <click/packet_anno.hh>
#include "../base/support.hh"
#include "apps/middlebox/fragments.hh"
#include "apps/middlebox/keyed_hash.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;

int SplitFragments::initialize(ErrorHandler *errh) {
    if (weir::host::elements_of<Element>(*this, "JoinFragments").empty())
        return errh->error("it needs a JoinFragments before it");
    return 0;
}

void SplitFragments::relay(int, Packet *packet, Outputs &outputs) {
    const unsigned pieces = packet->anno_u16(EXTRA_PACKETS_ANNO_OFFSET) + 1;
    packet->set_anno_u16(EXTRA_PACKETS_ANNO_OFFSET, 0);
    if (pieces == 1)
        return outputs[0].append(packet);
    const auto id = static_cast<uint32_t>(middlebox::KeyedHash{_seed}(++_datagrams));
    middlebox::split(bytes_of(*packet), pieces, id, appending_to(outputs[0], packet));
    packet->kill();
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SplitFragments)
