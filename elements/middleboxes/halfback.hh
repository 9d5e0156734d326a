#ifndef WEIR_HALFBACK_HH
#define WEIR_HALFBACK_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "apps/middlebox/early_resender.hh"
CLICK_DECLS

/*
=c

Halfback(EVENT [, I<keywords>])

=s flow

resends the segments of short TCP flows before they are missed

=d

Keeps a copy of each new segment, SYNs too, and sends it by the classifier's output 2 unless it is
acknowledged first. Every ACK sends the newest copy, and the rest go after WAIT. No segment is
resent twice, so a short flow's traffic at most doubles. The two ends need no change.

It helps with losses between itself and the receiver, so place it near the sender. It unsubscribes
from a flow that passes THRESHOLD, has closed, or whose SYN it did not see. The chain needs a
TCPTracker or a TCPReassembler.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event.

=item THRESHOLD

The most bytes that either end of a short flow sends. Default is 141KB.

=item WAIT

The longest that a copy waits. It must be well below the round-trip time for the copy to arrive
before its sender notices a loss. Default is 1ms.

=item MEMORY

The cap on all copies, of which each thread gets an equal part. At the cap, segments pass without
being copied. Default is 64MB.

=back

=h resent read-only

The number of copies sent.

=h long_flows read-only

The number of flows that passed THRESHOLD.

=h skipped read-only

The number of segments that there was no room to copy.

=h memory read-only

The bytes that copies take now.

=e

  Halfback(web.packet, THRESHOLD 200KB);

=a

SideSwitch, TCPTracker
*/
class Halfback : public EventElement {
  public:
    const char *class_name() const override { return "Halfback"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool injects() const override { return true; }
    /// It must not copy a segment that another subscriber goes on to drop.
    bool runs_last() const override { return true; }
    void declare(weir::Subscription &subscription) const override;
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &Halfback::_counters);
    }

  private:
    weir::apps::middlebox::HalfbackOptions _settings;
    weir::host::PerEngine<weir::apps::middlebox::HalfbackCounters> _counters;
};

CLICK_ENDDECLS
#endif
