#include <click/config.h>
#include "removeduplicates.hh"
#include "../base/perengine.hh"
#include "../flow/chainthread.hh"
CLICK_DECLS

int RemoveDuplicates::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh)
        .read("WINDOW", weir::host::SpanArg(), _window)
        .read("COPIES", BoundedIntArg(1U, 255U), _copies)
        .complete();
}

int RemoveDuplicates::initialize(ErrorHandler *errh) {
    return weir::host::guarded(errh, [&] {
        for (const int thread : weir::host::threads_of(*this))
            _shares.add(thread, std::make_unique<Share>(_window, _copies));
    });
}

void RemoveDuplicates::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void RemoveDuplicates::push_batch(int, PacketBatch *batch) {
    weir::host::ChainSettings reading;
    reading.link_from_source = true;
    weir::host::PacketList originals;
    weir::host::PacketList copies;
    {
        const weir::io::Gate::Turn turn = weir::host::take_turn();
        Share &share = _shares.own();
        for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
            next = packet->next();
            const bool is_copy = share.duplicates.is_copy(reading.frame_of(*packet, 0));
            share.removed += is_copy;
            (is_copy ? copies : originals).append(packet);
        }
    }
    originals.send(*this, 0);
    copies.send(*this, 1);
}

std::string RemoveDuplicates::count() const {
    return std::to_string(_shares.total([](const Share &share) { return share.removed; }));
}

void RemoveDuplicates::add_handlers() {
    weir::host::add_report<&RemoveDuplicates::count>(*this, "count");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RemoveDuplicates)
ELEMENT_MT_SAFE(RemoveDuplicates)
