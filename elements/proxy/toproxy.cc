#include <click/config.h>
#include "toproxy.hh"
#include "../base/topology.hh"
#include "proxyelement.hh"
CLICK_DECLS

int ToProxy::configure(Vector<String> &conf, ErrorHandler *errh) {
    if (Args(conf, this, errh)
            .read_mp("TAP", weir::host::NamedArg<FromProxy>{"FromProxy"}, _tap)
            .complete() < 0)
        return -1;
    _tap->await_verdicts();
    return 0;
}

int ToProxy::initialize(ErrorHandler *errh) {
    const std::vector<Element *> upstream =
        weir::host::reachable_from(*_tap, weir::host::pushed_to_by);
    if (std::count(upstream.begin(), upstream.end(), this) == 0)
        return errh->error("'%s' does not push to it, so every request would be blocked",
                           _tap->name().c_str());
    return 0;
}

void ToProxy::push(int, Packet *packet) {
    _tap->note_passed(*packet);
    packet->kill();
}

void ToProxy::push_batch(int port, PacketBatch *batch) {
    for (Packet *packet = batch->first(); packet;)
        push(port, std::exchange(packet, packet->next()));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToProxy)
