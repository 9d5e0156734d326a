#ifndef WEIR_FITMTU_HH
#define WEIR_FITMTU_HH
#include <click/timer.hh>
#include <memory>
#include "packet/decode/decoder.hh"
#include "apps/middlebox/link_mtu.hh"
#include "relayelement.hh"
CLICK_DECLS

/*
=c

FitMTU(FIRST [, SECOND])

=s flow

bridges two links whose MTUs differ

=d

Stands at the end of a bridge. Input 0 takes the Ethernet frames for the link FIRST, and input 1
those for the link SECOND. A frame that fits its link leaves by the output with the same number. Each
link is the name of an interface, whose MTU is read again every second, or an MTU in bytes.
Without SECOND, FIRST may be a pair such as C<eth1:eth2>; if it is anything else, every frame fits.

An IPv4 packet that is too big is cut into fragments, unless it has the flag "don't fragment". Any
other frame that is too big is dropped, and the chain before this element raises the error
C<packet_too_big>. The sender of an IP packet is then told the MTU, by an ICMP "fragmentation
needed" or an ICMPv6 "packet too big" that leaves by the other output. A bridge has no address, so
that message comes from the packet's destination.

=h fragmented read-only

The number of packets that were cut into fragments.

=h too_big read-only

The number of frames that were dropped.

=e

  sides[0] -> [0]fit :: FitMTU(eth0, eth1);
  sides[1] -> [1]fit;
  fit[0] -> ToInterface(eth0);
  fit[1] -> ToInterface(eth1);

=a

SideSwitch, ToInterface, NATGateway
*/
class FitMTU : public RelayElement {
  public:
    FitMTU() : _timer(this) {}

    const char *class_name() const override { return "FitMTU"; }
    const char *port_count() const override { return "2/2"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void run_timer(Timer *) override;

  private:
    void relay(int port, Packet *packet, Outputs &outputs) override;
    weir::apps::middlebox::Buffer answer_to(weir::Bytes frame, size_t room) const;

    std::array<weir::apps::middlebox::LinkMtu, 2> _links;
    std::unique_ptr<const weir::Decoder> _decoder;
    Tally _fragmented{0};
    Tally _too_big{0};
    Timer _timer;
};

CLICK_ENDDECLS
#endif
