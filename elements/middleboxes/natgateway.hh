#ifndef WEIR_NATGATEWAY_HH
#define WEIR_NATGATEWAY_HH
#include <click/timer.hh>
#include "apps/middlebox/arp.hh"
#include "flownat.hh"
#include "relayelement.hh"
CLICK_DECLS

/*
=c

NATGateway(NAT, INSIDE, OUTSIDE, ROUTER [, I<keywords> INSIDE_MTU, OUTSIDE_MTU])

=s flow

connects a NAT to its two links

=d

Takes all that a NAT passes or sends, and gives it the right Ethernet addresses. Packets for the
inside leave by output 0, and those for the outside by output 1.

It answers ARP requests for the NAT's GATEWAY on the inside and for its PUBLIC address on the
outside, and goes by the paint from CheckSide to tell where one came from. It asks for ROUTER's
Ethernet address every second until it has one, and then twice a minute. Until then, outbound packets
are dropped with the error C<no_next_hop>.

It cuts a packet that exceeds the MTU of its link into fragments. It also tells the NAT both MTUs,
so that the NAT can answer packets that must not be fragmented.

Keyword arguments are:

=over 8

=item NAT

The name of a FlowNAT.

=item INSIDE

The inside interface's name, or its Ethernet address.

=item OUTSIDE

The outside interface's name, or its Ethernet address.

=item ROUTER

The IPv4 address of the next hop, which gets every outbound packet.

=item INSIDE_MTU

The MTU of the inside link, in bytes. Default is that of the interface, which is read again every
second. A link that is given by its Ethernet address has no limit by default.

=item OUTSIDE_MTU

The MTU of the outside link, in bytes. Its default is found as for INSIDE_MTU.

=back

=h unresolved read-only

The number of packets that were dropped because ROUTER had not answered yet.

=e

  ... -> links :: NATGateway(nat, eth1, eth0, ROUTER 203.0.113.1);
  links[0] -> ToInterface(eth1);
  links[1] -> ToInterface(eth0);

=a

FlowNAT, CheckSide, ToInterface
*/
class NATGateway : public RelayElement {
  public:
    NATGateway() : _timer(this) {}

    const char *class_name() const override { return "NATGateway"; }
    const char *port_count() const override { return "1/2"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void run_timer(Timer *) override;

  private:
    using Side = weir::apps::middlebox::Side;

    void relay(int port, Packet *packet, Outputs &outputs) override;
    void transmit(Packet *packet, Side side, Outputs &outputs);
    void receive_arp(const weir::apps::middlebox::Arp &arp, Side side, Outputs &outputs);
    static void send_arp(const weir::apps::middlebox::Arp &arp, Side side, Outputs &outputs);

    FlowNAT *_nat = nullptr;
    std::array<weir::apps::middlebox::Station, 2> _self{}; ///< by side
    uint32_t _router = 0;
    std::atomic<uint64_t> _router_mac{0}; ///< 0 until it is known
    unsigned _ticks = 0;
    Tally _unresolved{0};
    Timer _timer;
};

CLICK_ENDDECLS
#endif
