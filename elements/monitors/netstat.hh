#ifndef WEIR_NETSTAT_HH
#define WEIR_NETSTAT_HH
#include <click/timer.hh>
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "apps/netstat/flow_list.hh"
#include "../output/output.hh"
CLICK_DECLS

/*
=c

NetStat(EVENT [, I<keywords> INTERVAL, ROWS])

=s flow

shows a live table of flows and their states

=d

Keeps a table of the flows that have not yet ended, with their ends, states, packets, bytes, age, idle
time and application. Open flows come before closed ones, and among them, those with the most bytes.
Times count up to the latest packet.

Every INTERVAL it writes the table to standard output. On a terminal, that replaces the last one, and
is cut to the window.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event.

=item INTERVAL

The time between two tables, at least 10ms; 0 writes none. Default is 1s.

=item ROWS

Integer up to 1,000,000. The most flows to list. The first line counts them all. Default is 100.

=back

=h table read-only

The table as it is now.

=e

  ... -> TCPTracker -> all :: EventDispatcher -> Discard;
  NetStat(all.packet, INTERVAL 2s);

=a

FlowLog, TCPTracker
*/
class NetStat : public EventElement {
  public:
    const char *class_name() const override { return "NetStat"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override { _output.close(stage); }
    void add_handlers() override;
    void run_timer(Timer *) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    /// It needs both hooks: a dropped packet reaches only the sender's, and only the receiver's
    /// shows the receiver's new state.
    weir::EventSet also_needs() const override { return weir::EventKind::packet; }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &NetStat::_lists);
    }

  private:
    std::string table() const;

    weir::Time _interval = weir::second;
    uint32_t _rows = 100;
    Timer _timer{this};
    weir::host::Output _output{*this};
    weir::host::PerEngine<weir::apps::FlowList> _lists;
};

CLICK_ENDDECLS
#endif
