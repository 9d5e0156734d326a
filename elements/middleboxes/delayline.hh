#ifndef WEIR_DELAYLINE_HH
#define WEIR_DELAYLINE_HH
#include <click/timer.hh>
#include <deque>
#include "relayelement.hh"
CLICK_DECLS

/*
=c

DelayLine(DELAY [, CAPACITY])

=s flow

holds each packet back for a fixed time

=d

Stands in for a long link where the kernel has no netem. Packets leave in order, DELAY after they
came. Unlike DelayUnqueue it has a push input. One thread feeds it.

At most CAPACITY packets wait, 100000 by default, and any more are dropped.

=h drops read-only

The number of packets that found the line full.

=e

  FromDevice(eth0) -> DelayLine(30ms) -> ToInterface(eth1);

=a

ToInterface, DelayUnqueue
*/
class DelayLine : public RelayElement {
  public:
    DelayLine() : _timer(this) {}

    const char *class_name() const override { return "DelayLine"; }
    const char *port_count() const override { return PORTS_1_1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;
    void run_timer(Timer *) override;

  private:
    struct Waiting {
        Timestamp due;
        Packet *packet;
    };

    void relay(int port, Packet *packet, Outputs &outputs) override;

    weir::Time _delay = 0;
    uint32_t _capacity = 100'000;
    std::deque<Waiting> _waiting;
    Tally _drops{0};
    Timer _timer;
};

CLICK_ENDDECLS
#endif
