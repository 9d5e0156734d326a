#include <click/config.h>
#include "removeduplicates.hh"
#include "../base/perengine.hh"
#include "../base/packetlist.hh"
CLICK_DECLS

int RemoveDuplicates::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh)
        .read("WINDOW", weir::host::SpanArg(), _window)
        .read("COPIES", BoundedIntArg(1U, 255U), _copies)
        .complete();
}

int RemoveDuplicates::initialize(ErrorHandler *errh) {
    _frames.survey(*this);
    return weir::host::guarded(errh, [&] {
        for (const int thread : weir::host::threads_of(*this))
            _shares.add(thread, std::make_unique<Share>(_window, _copies));
    });
}

void RemoveDuplicates::push(int port, Packet *packet) {
    push_batch(port, PacketBatch::make_from_packet(packet));
}

void RemoveDuplicates::push_batch(int, PacketBatch *batch) {
    const weir::Time wall_time = _frames.wall_time();
    weir::host::PacketList originals;
    weir::host::PacketList copies;
    {
        const weir::io::Gate::Turn turn = weir::host::take_turn();
        Share &share = _shares.own();
        for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
            next = packet->next();
            const bool is_copy = share.duplicates.is_copy(_frames.frame_of(*packet, wall_time));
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
