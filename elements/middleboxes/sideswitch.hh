#ifndef WEIR_SIDESWITCH_HH
#define WEIR_SIDESWITCH_HH
#include <vector>
#include "apps/middlebox/wire.hh"
#include "relayelement.hh"
CLICK_DECLS

/*
=c

SideSwitch

=s flow

sends what an inline chain passes or makes to the right side

=d

Stands behind a chain that bridges two interfaces. Before the chain, paint each Ethernet frame with
the side that it came from, 0 or 1. Output 0 leads to side 0, and output 1 to side 1.

Input 0 takes the packets that passed, which go to the other side. Input 1 takes those that were
dropped, and frees them. From both it learns on which side each Ethernet address is. Input 2 takes
injected packets, which came from no side: each goes to the side of its destination address or, if
that is unknown, to the side opposite its source address. So it does not matter on which side the
clients are.

PaintFlow and the classifier's PAINT would overwrite the side.

=h unknown read-only

The number of injected packets that were dropped because neither address was known.

=e

  FromDevice(eth0) -> Paint(0) -> flows :: FlowClassifier -> ... -> sides :: SideSwitch;
  FromDevice(eth1) -> Paint(1) -> flows;
  flows[1] -> [1]sides;
  flows[2] -> [2]sides;
  sides[0] -> ToInterface(eth0);
  sides[1] -> ToInterface(eth1);

=a

CheckSide, ToInterface, ResetFlow, Firewall, Halfback
*/
class SideSwitch : public RelayElement {
  public:
    const char *class_name() const override { return "SideSwitch"; }
    const char *port_count() const override { return "3/2"; }
    void add_handlers() override;

  private:
    static constexpr unsigned index_bits = 16;

    void relay(int port, Packet *packet, Outputs &outputs) override;
    std::optional<bool> side_of(const weir::apps::middlebox::Mac &mac);
    std::atomic<uint64_t> &entry_for(uint64_t mac);

    /// A hash table. Each entry holds a MAC address, an in-use bit and a side. A colliding address
    /// replaces the entry.
    std::vector<std::atomic<uint64_t>> _stations =
        std::vector<std::atomic<uint64_t>>(1 << index_bits);
    Tally _unknown{0};
};

CLICK_ENDDECLS
#endif
