#include <click/config.h>
#include "joinfragments.hh"
#include <click/packet_anno.hh>
#include "../base/support.hh"
#include "../flow/flowclassifier.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;
using weir::Anomaly;

int JoinFragments::configure(Vector<String> &conf, ErrorHandler *errh) {
    if (Args(conf, this, errh)
            .read("TIMEOUT", weir::host::SpanArg(), _timeout)
            .read("MEMORY", weir::host::SizeArg(), _memory)
            .complete() < 0)
        return -1;
    if (_timeout == 0)
        return errh->error("TIMEOUT must be above 0, since senders reuse datagram IDs");
    return 0;
}

int JoinFragments::initialize(ErrorHandler *errh) {
    if (RelayElement::initialize(errh) < 0)
        return -1;
    weir::DecodeOptions options;
    options.fragment_timeout = _timeout;
    if (_memory != 0)
        options.fragment_memory = _memory;
    else if (classifier())
        options.fragment_memory = classifier()->chain_options().decode.fragment_memory;
    _joiner = std::make_unique<middlebox::Joiner>(options);
    return 0;
}

void JoinFragments::relay(int, Packet *packet, Outputs &outputs) {
    if (const weir::Time due = _next_expiry.load(std::memory_order_relaxed); due != weir::never)
        if (const weir::Time now = Timestamp::now_steady().nsecval(); now >= due)
            with_joiner([&] { _joiner->expire(now); });

    const std::optional<middlebox::FragmentFrame> piece =
        middlebox::read_fragment(bytes_of(*packet));
    if (!piece) {
        packet->set_anno_u16(EXTRA_PACKETS_ANNO_OFFSET, 0);
        return outputs[0].append(packet);
    }
    middlebox::Joiner::Result result;
    with_joiner([&] {
        result = _joiner->add(bytes_of(*packet), *piece, Timestamp::now_steady().nsecval());
    });
    if (result.refusal != Anomaly::none) {
        ++_lost;
        return drop(packet, result.refusal);
    }
    if (!result.frame.empty()) {
        Packet *whole = make_packet(middlebox::view(result.frame), packet);
        ++(whole ? _joined : _lost);
        if (whole) {
            whole->set_anno_u16(EXTRA_PACKETS_ANNO_OFFSET, result.pieces - 1);
            outputs[0].append(whole);
        }
    }
    packet->kill();
}

void JoinFragments::with_joiner(const std::function<void()> &job) {
    std::unique_lock lock(_mutex);
    job();
    const auto losses = _joiner->take_losses();
    _next_expiry.store(_joiner->next_expiry(), std::memory_order_relaxed);
    lock.unlock();

    _lost += losses.size();
    for (const auto &loss : losses) {
        Packet *stand_in = make_packet(middlebox::view(middlebox::stand_in_for(loss)), nullptr);
        if (stand_in)
            stand_in->set_timestamp_anno(Timestamp::now());
        drop(stand_in, loss.reason);
    }
}

void JoinFragments::add_handlers() {
    add_counter("joined", _joined);
    add_counter("lost", _lost);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(JoinFragments)
