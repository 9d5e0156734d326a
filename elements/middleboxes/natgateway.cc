#include <click/config.h>
#include "natgateway.hh"
#include <click/confparse.hh>
#include <click/packet_anno.hh>
#include "apps/middlebox/fragments.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;
using middlebox::inside;
using middlebox::LinkMtu;
using middlebox::outside;

int NATGateway::configure(Vector<String> &conf, ErrorHandler *errh) {
    Element *nat = nullptr;
    std::array<String, 2> links;
    String router;
    std::array<uint32_t, 2> mtus{};
    const BoundedIntArg mtu_arg(LinkMtu::least, LinkMtu::most);
    if (Args(conf, this, errh)
            .read_mp("NAT", nat)
            .read_mp("INSIDE", links[inside])
            .read_mp("OUTSIDE", links[outside])
            .read_mp("ROUTER", router)
            .read("INSIDE_MTU", mtu_arg, mtus[inside])
            .read("OUTSIDE_MTU", mtu_arg, mtus[outside])
            .complete() < 0)
        return -1;
    _nat = static_cast<FlowNAT *>(nat->cast("FlowNAT"));
    if (!_nat)
        return errh->error("'%s' is not a FlowNAT", nat->declaration().c_str());
    return weir::host::guarded(errh, [&] {
        _router = middlebox::parse_ipv4_host(weir::host::to_std(router));
        for (const Side side : {inside, outside}) {
            const std::string link = weir::host::to_std(links[side]);
            _self[side].mac = middlebox::find_mac(link);
            if (mtus[side] != 0)
                _nat->mtus()[side].set(mtus[side]);
            else
                _nat->mtus()[side].follow(link);
        }
    });
}

int NATGateway::initialize(ErrorHandler *errh) {
    if (_nat->settings().is_inside(_router))
        return errh->error("ROUTER must lie outside the NAT's NETWORKS");
    _self[inside].address = _nat->settings().gateway;
    _self[outside].address = _nat->settings().public_address;
    _timer.initialize(this);
    _timer.schedule_now();
    return RelayElement::initialize(errh);
}

void NATGateway::run_timer(Timer *) {
    constexpr unsigned seconds_between_requests = 30;
    for (LinkMtu &mtu : _nat->mtus())
        mtu.refresh();
    if (++_ticks % seconds_between_requests == 0 || _router_mac == 0) {
        Outputs outputs;
        send_arp({true, _self[outside], {{}, _router}}, outside, outputs);
        send(outputs);
    }
    _timer.schedule_after_msec(1000);
}

void NATGateway::relay(int, Packet *packet, Outputs &outputs) {
    const weir::Bytes frame = bytes_of(*packet);
    const weir::Bytes ip = frame.after(middlebox::ethernet_size);
    if (const auto arp = middlebox::read_arp(frame))
        receive_arp(*arp, PAINT_ANNO(packet) == 0 ? inside : outside, outputs);
    if (ip.size < weir::ipv4_header_size || middlebox::read_link(frame).ip_version() != 4)
        return packet->kill();

    const bool goes_in = _nat->settings().is_inside(ip.be32(middlebox::ipv4_at::destination));
    const uint64_t router_mac = _router_mac.load(std::memory_order_relaxed);
    if (!goes_in && router_mac == 0) {
        ++_unresolved;
        return drop(packet, weir::Anomaly::no_next_hop);
    }
    WritablePacket *out = packet->uniqueify();
    if (!out)
        return;
    const Side side = goes_in ? inside : outside;
    constexpr size_t mac_size = sizeof(middlebox::Mac);
    if (!goes_in) // the NAT has set the destination MAC of inbound frames
        memcpy(out->data(), &router_mac, mac_size);
    memcpy(out->data() + mac_size, _self[side].mac.data(), mac_size);
    transmit(out, side, outputs);
}

void NATGateway::transmit(Packet *packet, Side side, Outputs &outputs) {
    const LinkMtu &link = _nat->mtus()[side];
    if (link.fits(bytes_of(*packet)))
        return outputs[side].append(packet);
    if (middlebox::fragment(bytes_of(*packet), link.mtu(), appending_to(outputs[side], packet)))
        return packet->kill();
    drop(packet, weir::Anomaly::packet_too_big);
}

void NATGateway::receive_arp(const middlebox::Arp &arp, Side side, Outputs &outputs) {
    if (side == outside && arp.sender.address == _router)
        _router_mac = middlebox::number_of(arp.sender.mac);
    if (arp.is_request && arp.target.address == _self[side].address)
        send_arp({false, _self[side], arp.sender}, side, outputs);
}

void NATGateway::send_arp(const middlebox::Arp &arp, Side side, Outputs &outputs) {
    appending_to(outputs[side], nullptr)(middlebox::view(middlebox::frame_of(arp)));
}

void NATGateway::add_handlers() {
    add_counter("unresolved", _unresolved);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(NATGateway)
