#include <click/config.h>
#include "fitmtu.hh"
#include "../base/support.hh"
#include "apps/middlebox/fragments.hh"
#include "apps/middlebox/responder.hh"
#include "base/network_interface.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;
using middlebox::LinkMtu;

int FitMTU::configure(Vector<String> &conf, ErrorHandler *errh) {
    std::array<String, 2> links;
    bool has_second = false;
    if (Args(conf, this, errh)
            .read_mp("FIRST", links[0])
            .read_p("SECOND", links[1])
            .read_status(has_second)
            .complete() < 0)
        return -1;
    if (!has_second) {
        const auto pair = weir::interface_pair(weir::host::to_std(links[0]));
        links = {pair ? (*pair)[0].c_str() : "", pair ? (*pair)[1].c_str() : ""};
    }
    weir::DecodeOptions options;
    options.tunnel_depth = 0;
    _decoder = std::make_unique<weir::Decoder>(options);
    for (size_t side = 0; side < links.size(); ++side) {
        uint32_t mtu = 0;
        // ToInterface refuses an interface that does not exist, and does so only in a real run.
        if (_links[side].follow(weir::host::to_std(links[side])) ||
            !IntArg().parse(links[side], mtu))
            continue;
        if (mtu < LinkMtu::least)
            return errh->error("an MTU must be at least %u bytes", LinkMtu::least);
        _links[side].set(mtu);
    }
    return 0;
}

int FitMTU::initialize(ErrorHandler *errh) {
    _timer.initialize(this);
    _timer.schedule_now();
    return RelayElement::initialize(errh);
}

void FitMTU::run_timer(Timer *) {
    for (LinkMtu &link : _links)
        link.refresh();
    _timer.schedule_after_msec(1000);
}

void FitMTU::relay(int port, Packet *packet, Outputs &outputs) {
    const weir::Bytes frame = bytes_of(*packet);
    if (_links[port].fits(frame))
        return outputs[port].append(packet);

    const size_t room = _links[port].room_in(frame, middlebox::read_link(frame));
    if (middlebox::fragment(frame, room, appending_to(outputs[port], packet))) {
        ++_fragmented;
        return packet->kill();
    }
    if (const middlebox::Buffer answer = answer_to(frame, room); !answer.empty())
        appending_to(outputs[!port], nullptr)(middlebox::view(answer));
    ++_too_big;
    drop(packet, weir::Anomaly::packet_too_big);
}

middlebox::Buffer FitMTU::answer_to(weir::Bytes frame, size_t room) const {
    weir::Packet cause{};
    cause.frame = {frame, 0, static_cast<uint32_t>(frame.size)};
    // Of the fragments of a datagram, only the first can be decoded, and only it is answered.
    weir::FragmentInfo fragment_info;
    if (middlebox::read_link(frame).ip_version() == 0 ||
        _decoder->fragment_info(cause, fragment_info) != weir::Decoded::flow)
        return {};
    return middlebox::too_big_error(cause, room, middlebox::destination_in(cause.ip));
}

void FitMTU::add_handlers() {
    add_counter("fragmented", _fragmented);
    add_counter("too_big", _too_big);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FitMTU)
