#include <click/config.h>
#include "natgateway.hh"
#include <click/confparse.hh>
#include <click/packet_anno.hh>
CLICK_DECLS

namespace middlebox = weir::middlebox;

int NATGateway::configure(Vector<String> &conf, ErrorHandler *errh) {
    Element *nat = nullptr;
    std::array<String, 2> links;
    String router;
    if (Args(conf, this, errh)
            .read_mp("NAT", nat)
            .read_mp("INSIDE", links[inside])
            .read_mp("OUTSIDE", links[outside])
            .read_mp("ROUTER", router)
            .complete() < 0)
        return -1;
    _nat = static_cast<const FlowNAT *>(nat->cast("FlowNAT"));
    if (!_nat)
        return errh->error("'%s' is not a FlowNAT", nat->declaration().c_str());
    return weir::host::guarded(errh, [&] {
        _router = middlebox::parse_ipv4_host(weir::host::to_std(router));
        for (const Side side : {inside, outside})
            _self[side].mac = middlebox::find_mac(weir::host::to_std(links[side]));
    });
}

int NATGateway::initialize(ErrorHandler *errh) {
    if (_nat->settings().is_inside(_router))
        return errh->error("ROUTER must lie outside the NAT's NETWORKS");
    _self[inside].address = _nat->settings().gateway;
    _self[outside].address = _nat->settings().public_address;
    _timer.initialize(this);
    _timer.schedule_now();
    return 0;
}

void NATGateway::run_timer(Timer *) {
    Outputs outputs;
    say({true, _self[outside], {{}, _router}}, outside, outputs);
    send(outputs);
    _timer.schedule_after_msec(_router_mac == 0 ? 1'000 : 30'000);
}

void NATGateway::relay(int, Packet *packet, Outputs &outputs) {
    const weir::Bytes frame = bytes_of(*packet);
    const weir::Bytes ip = frame.after(middlebox::ethernet_size);
    if (const auto arp = middlebox::read_arp(frame))
        hear(*arp, PAINT_ANNO(packet) == 0 ? inside : outside, outputs);
    if (ip.size < weir::ipv4_header_size || middlebox::read_link(frame).ip_version() != 4)
        return packet->kill();

    const bool goes_in = _nat->settings().is_inside(ip.be32(middlebox::ipv4_at::destination));
    const uint64_t router_mac = _router_mac.load(std::memory_order_relaxed);
    if (!goes_in && router_mac == 0) {
        ++_unresolved;
        return packet->kill();
    }
    WritablePacket *out = packet->uniqueify();
    if (!out)
        return;
    const Side side = goes_in ? inside : outside;
    constexpr size_t mac_size = sizeof(middlebox::Mac);
    if (!goes_in) // the NAT has addressed the others
        memcpy(out->data(), &router_mac, mac_size);
    memcpy(out->data() + mac_size, _self[side].mac.data(), mac_size);
    outputs[side].append(out);
}

void NATGateway::hear(const middlebox::Arp &arp, Side side, Outputs &outputs) {
    if (side == outside && arp.sender.address == _router)
        _router_mac = middlebox::number_of(arp.sender.mac);
    if (arp.is_request && arp.target.address == _self[side].address)
        say({false, _self[side], arp.sender}, side, outputs);
}

void NATGateway::say(const middlebox::Arp &arp, Side side, Outputs &outputs) {
    if (Packet *packet = make_packet(middlebox::view(middlebox::frame_of(arp)), nullptr))
        outputs[side].append(packet);
}

void NATGateway::add_handlers() {
    add_counter("unresolved", _unresolved);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(NATGateway)
