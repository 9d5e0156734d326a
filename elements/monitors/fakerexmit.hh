#ifndef WEIR_FAKEREXMIT_HH
#define WEIR_FAKEREXMIT_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "apps/abacus/rexmit_checker.hh"
CLICK_DECLS

/*
=c

FakeRexmit(EVENT [, I<keywords> HISTORY, SAMPLED, STRIDE, MEMORY])

=s flow

finds retransmissions that differ from what was first sent

=d

A filter that raises an alert for each retransmission whose bytes are not those that the stream
already has. Such a segment carries data past an operator who bills only new bytes, or past an IDS
that keeps another copy than the receiver does.

Bytes that wait behind a hole and the last HISTORY bytes are compared in full. Further back, as far
as SAMPLED, one byte of every STRIDE is compared, at a secret position. Those samples can confirm
resent bytes up to twice the stream's length in total. A retransmission of any other bytes raises
nothing, and is counted as unchecked. So is one whose difference may be innocent: a keep-alive, or
with the classifier's C<CHECKSUM count>, bytes of which a copy had a bad checksum.

FlowLog's WITH and an EventFilter read each flow's C<forged>, C<unchecked> and C<unchecked_bytes>.
docs/monitors.md has the odds of sampling, and what to do about unchecked bytes.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<rexmit> event, in a chain with a TCPReassembler.

=item HISTORY

How many bytes of each stream to keep, up to 1GB. Default is 64KB.

=item SAMPLED

How many bytes of each stream to keep samples of, up to 1GB. It is rounded up to STRIDE times a power
of two. Default is 0.

=item STRIDE

Integer from 1 to 65536. Stream bytes for each sample. Default is 64.

=item MEMORY

The cap on the samples of all streams. At the cap, samples reach no further back than they do
already, and a new stream has none. Default is 25% of the process's memory cap.

=back

=h count read-only

The number of forged retransmissions.

=h checked read-only

The number of retransmissions that agreed with the stream.

=h unchecked read-only

The number of retransmissions that could not be checked in full.

=h unchecked_bytes read-only

The number of retransmitted bytes that could not be checked.

=h memory read-only

The bytes that samples take now.

=h limited read-only

How often the samples of a stream could not grow, at the MEMORY cap.

=e

  fake :: FakeRexmit(all.rexmit, HISTORY 0, SAMPLED 1MB);
  AlertLog(fake);

=a

FlowAccount, AlertLog, TCPReassembler
*/
class FakeRexmit : public EventElement {
  public:
    const char *class_name() const override { return "FakeRexmit"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool is_filter() const override { return true; }
    weir::EventSet also_needs() const override { return Checker::also_needs(_settings); }
    void declare(weir::Subscription &subscription) const override;
    std::vector<std::string> fields() const override { return Checker::fields(); }
    std::function<void()> inherit(EventElement &old) override {
        return inherit_members(old, &FakeRexmit::_counters);
    }

  private:
    using Checker = weir::apps::RexmitChecker;

    uint64_t _history = 64 << 10;
    Checker::Settings _settings;
    weir::host::PerEngine<Checker::Counters> _counters;
};

CLICK_ENDDECLS
#endif
