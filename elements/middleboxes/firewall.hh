#ifndef WEIR_FIREWALL_HH
#define WEIR_FIREWALL_HH
#include "../base/perengine.hh"
#include "gateelement.hh"
#include "apps/middlebox/flow_guard.hh"
CLICK_DECLS

/*
=c

Firewall(EVENT, RULES [, I<keywords>])

=s flow

passes only the flows that a rule accepts

=d

A stateful firewall for IPv4 and IPv6. The first rule that matches a flow's opening packet decides:
C<accept> passes the flow both ways, with the ICMP errors about it; C<drop> is silent; C<reject>
answers by the classifier's output 2. What no rule matches is dropped. ARP and neighbour discovery
pass. Fragments are dropped, unless a JoinFragments stands before the chain. Each drop raises an
C<error> that says why, for AnomalyLog.

The chain needs TUNNEL_DEPTH 0. Flows that are outside the dispatcher's SCOPE, ignored or
unsubscribed are not judged, and pass. For FlowLog's WITH, it gives C<action> and C<line>.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event.

=item RULES

A file of lines such as C<accept tcp from 10.0.0.0/8 to any port 80, 443>. A bad rule is reported
with its line before any packet is read.

=item MIDSTREAM

Boolean. Whether any TCP segment may open a flow, with its sender taken for the client. Connections
then survive a restart, but ACK scans reach whatever the rules accept. Default is false.

=item NON_IP

Boolean. Whether frames that are neither IP nor ARP pass. MPLS and PPPoE are among them, whatever
they carry. Default is false.

=back

=h rules read/write

A row for each rule: its line, the flows that it opened, its packets and bytes, and its text.
Write the name of a file to load that in place of RULES.

=h accepted read-only

The number of packets that rules passed.

=h denied read-only

The number of packets that rules dropped or rejected.

=h related read-only

The number of ICMP errors that passed.

=h neighbours read-only

The number of ARP, neighbour discovery and multicast listener packets.

=h non_ip read-only

The number of other frames that are not IP.

=h invalid read-only

The number of packets that were dropped without asking the rules.

=e

  wall :: Firewall(all.packet, RULES firewall.rules);
  FlowLog(all.end, WITH wall);

=a

CheckSide, JoinFragments, SideSwitch, FlowClassifier
*/
class Firewall : public GateElement {
  public:
    const char *class_name() const override { return "Firewall"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> reload() override;
    bool reads(const String &path) const override;
    std::vector<std::string> fields() const override { return {"action", "line"}; }
    std::function<void()> load(const String &path) override;
    std::function<void()> inherit(EventElement &old) override;

  private:
    void adopt(const std::shared_ptr<const weir::apps::middlebox::RuleSet> &rules);
    std::string rule_report() const;

    String _path;
    std::string _text;
    weir::apps::middlebox::FirewallOptions _settings;
    std::shared_ptr<const weir::apps::middlebox::RuleSet> _rules;
    weir::host::PerEngine<weir::apps::middlebox::FirewallState> _states;
};

CLICK_ENDDECLS
#endif
