#ifndef WEIR_CHECKSIDE_HH
#define WEIR_CHECKSIDE_HH
#include "apps/middlebox/value_set.hh"
#include "relayelement.hh"
CLICK_DECLS

/*
=c

CheckSide(NETWORKS)

=s flow

drops packets whose source address belongs on the other side

=d

Takes Ethernet frames from the inside on input 0 and from the outside on input 1, and paints each
with its input's number. An IP packet from the inside passes if its source is in NETWORKS, and one
from the outside passes if its source is not. Behind this element, an address therefore shows where
a packet came from.

Link-local and unspecified sources pass from both sides, as do frames that are not IP. Packets that
do not pass leave by output 1, or are freed if there is none, and the chain behind this element
raises the error C<spoofed_source> for each.

NETWORKS is a list of IPv4 and IPv6 addresses, prefixes and ranges, with spaces between them. One
with C<!> in front is left out, such as a router that stands outside but shares the inside's prefix.

=h spoofed read-only

The number of packets that came from the wrong side.

=e

  sides :: CheckSide("192.168.1.0/24 !192.168.1.1 2001:db8::/48");
  FromDevice(eth1) -> [0]sides;
  FromDevice(eth0) -> [1]sides;

=a

SideSwitch, Firewall, FlowNAT
*/
class CheckSide : public RelayElement {
  public:
    const char *class_name() const override { return "CheckSide"; }
    const char *port_count() const override { return "2/1-2"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

  private:
    void relay(int port, Packet *packet, Outputs &outputs) override;
    bool is_spoofed(weir::Bytes frame, bool from_inside) const;

    weir::apps::middlebox::Networks _inside;
    weir::apps::middlebox::Networks _either{"0.0.0.0 169.254.0.0/16 :: fe80::/10"};
    Tally _spoofed{0};
};

CLICK_ENDDECLS
#endif
