#ifndef WEIR_TUNEFLOW_HH
#define WEIR_TUNEFLOW_HH
#include "verdictelement.hh"
CLICK_DECLS

/*
=c

TuneFlow(EVENT [, I<keywords>])

=s flow

changes how one flow is buffered and monitored

=d

Gives the flow of EVENT settings of its own, in place of its TCPReassembler's. They take effect at
once, and those that are not named stay. Once a stream has skipped a byte because of its settings,
no later setting makes it deliver bytes again.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's event, or a filter.

=item DIRECTION

C<to_server> or C<to_client>. Default is both.

=item OVERLAP

C<first> or C<last>: which bytes win behind a hole.

=item DEPTH

The most bytes to deliver; 0 is all.

=item HOLD

The most bytes that may wait behind holes.

=item REASSEMBLE

Boolean. If false, no more bytes are kept or delivered. Other events go on.

=item MONITOR

Boolean. If false, this direction's packets and stream raise no more events at all, and nothing is
kept for them. The flow's C<timer> and C<end> events, counts and TCP states go on.

=item HOOK, SUBSCRIBED

See EventDispatcher.

=back

=h count read-only

The number of events that it acted on.

=e

  // These servers keep the last bytes of an overlap, and their replies do not matter.
  ... -> old :: EventDispatcher(SCOPE "dst net 10.1.0.0/16") -> ...
  TuneFlow(old.start, DIRECTION to_server, OVERLAP last);
  TuneFlow(old.start, DIRECTION to_client, MONITOR false);

=a

TCPReassembler, IgnoreFlow
*/
class TuneFlow : public VerdictElement {
  public:
    const char *class_name() const override { return "TuneFlow"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

  private:
    static constexpr uint64_t unchanged = UINT64_MAX;

    void decide(weir::Control &control) const override;
    bool tunes_buffers() const;

    std::optional<weir::Direction> _direction;
    std::optional<weir::Overlap> _overlap;
    uint64_t _depth = unchanged;
    uint64_t _hold = unchanged;
    bool _reassemble = true;
    bool _monitor = true;
};

CLICK_ENDDECLS
#endif
