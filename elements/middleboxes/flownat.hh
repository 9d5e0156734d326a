#ifndef WEIR_FLOWNAT_HH
#define WEIR_FLOWNAT_HH
#include "../base/perengine.hh"
#include "gateelement.hh"
#include "apps/middlebox/translator.hh"
CLICK_DECLS

/*
=c

FlowNAT(EVENT, NETWORKS, GATEWAY, PUBLIC [, I<keywords>])

=s flow

lets an IPv4 network share one address

=d

Translates TCP, UDP, ICMP echo and the ICMP errors about them, and lowers the time to live. Only a
packet from NETWORKS starts a session. ARP passes unchanged, for NATGateway; all else that is not
translated is dropped, with an C<error> that says why. Its own ICMP errors and RSTs leave by the
classifier's output 2. One of these is "fragmentation needed", for a packet that must not be
fragmented and exceeds an MTU that NATGateway knows. All threads share one table of mappings.

It tells the sides apart by address, so put a CheckSide before the chain, and a JoinFragments if
fragments should pass. The chain needs TUNNEL_DEPTH 0, and its CAPACITY also limits the sessions, as
does a quarter of its MEMORY. For FlowLog's WITH, it gives the C<address> and C<port> that it wrote
into a flow's packets.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event.

=item NETWORKS

The inside addresses, as for CheckSide.

=item GATEWAY

The NAT's own address among them.

=item PUBLIC

The address that they share.

=item PORTS

The public ports and echo identifiers. Default is C<1024-65535>.

=back

=h outbound read-only

The number of packets that were translated on their way out.

=h inbound read-only

The number of packets that were translated on their way in.

=h unsolicited read-only

The number of packets that had no session and could not start one.

=h exhausted read-only

The number of packets that found no free port or session.

=h expired read-only

The number of packets whose time to live ran out.

=h untranslatable read-only

The number of packets of other protocols, or that were malformed, fragments or not unicast.

=h too_big read-only

The number of packets that exceeded an MTU and were not allowed to be fragmented.

=h mappings read-only

The number of public ports in use, as of the last packet.

=h sessions read-only

The number of sessions, as of the last packet.

=e

  nat :: FlowNAT(all.packet, 192.168.1.0/24, GATEWAY 192.168.1.1, PUBLIC 203.0.113.2);

=a

NATGateway, CheckSide, JoinFragments
*/
class FlowNAT : public GateElement {
  public:
    const char *class_name() const override { return "FlowNAT"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::vector<std::string> fields() const override { return {"address", "port"}; }

    const weir::apps::middlebox::NatOptions &settings() const { return _shared->settings; }
    /// By side. A NATGateway keeps them up to date.
    std::array<weir::apps::middlebox::LinkMtu, 2> &mtus() { return _shared->mtus; }
    std::function<void()> inherit(EventElement &old) override;

  private:
    std::string mappings() const;
    std::string sessions() const;

    std::shared_ptr<weir::apps::middlebox::SharedNat> _shared =
        std::make_shared<weir::apps::middlebox::SharedNat>();
    weir::host::PerEngine<weir::apps::middlebox::NatCounters> _counters;
};

CLICK_ENDDECLS
#endif
