#ifndef WEIR_SPLITFRAGMENTS_HH
#define WEIR_SPLITFRAGMENTS_HH
#include <random>
#include "relayelement.hh"
CLICK_DECLS

/*
=c

SplitFragments

=s flow

cuts up the datagrams that JoinFragments put together

=d

Cuts each joined datagram into as many pieces as it came in, of equal size. So they fit the path as
the old ones did, and no longer overlap. IPv6 pieces get a new, random identification. Other frames
pass unchanged.

=e

  ... -> JoinFragments -> FlowClassifier -> ... -> SplitFragments -> ...

=a

JoinFragments
*/
class SplitFragments : public RelayElement {
  public:
    const char *class_name() const override { return "SplitFragments"; }
    const char *port_count() const override { return PORTS_1_1; }
    int initialize(ErrorHandler *errh) override;

  private:
    void relay(int port, Packet *packet, Outputs &outputs) override;

    uint64_t _seed = uint64_t{std::random_device()()} << 32 | std::random_device()();
    Tally _datagrams{0};
};

CLICK_ENDDECLS
#endif
