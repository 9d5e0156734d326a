#include <click/config.h>
#include "joinfragments.hh"
#include "../base/support.hh"
CLICK_DECLS

namespace middlebox = weir::middlebox;

int JoinFragments::configure(Vector<String> &conf, ErrorHandler *errh) {
    weir::DecodeOptions options;
    options.fragment_timeout = 30 * weir::second;
    if (Args(conf, this, errh)
            .read("TIMEOUT", weir::host::SpanArg(), options.fragment_timeout)
            .read("MEMORY", weir::host::SizeArg(), options.fragment_memory)
            .complete() < 0)
        return -1;
    if (options.fragment_timeout == 0)
        return errh->error("TIMEOUT must be above 0, since senders reuse datagram IDs");
    _joiner = std::make_unique<middlebox::Joiner>(options);
    return 0;
}

void JoinFragments::relay(int, Packet *packet, Outputs &outputs) {
    const std::optional<middlebox::Piecemeal> piece = middlebox::read_fragment(bytes_of(*packet));
    if (!piece) {
        packet->set_anno_u16(pieces_offset, 0);
        return outputs[0].append(packet);
    }
    const std::lock_guard lock(_mutex);
    const auto joined = _joiner->add(bytes_of(*packet), *piece, Timestamp::now_steady().nsecval());
    _lost += _joiner->take_losses();
    if (joined) {
        Packet *whole = make_packet(middlebox::view(joined->frame), packet);
        ++(whole ? _joined : _lost);
        if (whole) {
            whole->set_anno_u16(pieces_offset, joined->pieces);
            outputs[0].append(whole);
        }
    }
    packet->kill();
}

void JoinFragments::add_handlers() {
    add_counter("joined", _joined);
    add_counter("lost", _lost);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(JoinFragments)
