#ifndef WEIR_SNORTPREFILTER_HH
#define WEIR_SNORTPREFILTER_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "detect/prefilter/prefilter.hh"
CLICK_DECLS

/*
=c

SnortPrefilter(EVENT, RULES [, I<keywords>])

=s flow

spares a passive Snort the flows that none of its rules can match

=d

An action that sends copies of the packets that Snort needs to the classifier's output 2, which
should lead to ToSnort. The packets themselves go on as usual, so Snort cannot block them.

A flow on a port that no rule names is skipped. A flow is sent at once if it is on the port of a
normalising preprocessor, or of a rule that has no raw content or is not understood. Any other flow
is held, and is sent from its first packet if a rule's content occurs in it, if anything about it is
irregular, or if it outgrows BUFFER. Held packets get the time at which they are sent.

Only the alerts of text rules are kept; those of decoders and preprocessors may be lost.
docs/snort.md has the details.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<packet> event, on the sender's hook.

=item RULES

The F<snort.conf> that Snort uses. A bare file of rules is taken to come with the preprocessors that
Snort ships. SIGHUP reads it again.

=item BUFFER

The most that is held of one flow. Default is 64KB.

=item MEMORY

The cap on all that is held. A flow that would exceed it is sent. Default is a quarter of the
process's cap.

=item CACHE

As for SnortRules.

=item QUIET

Boolean. Leaves out the C<ports> report at the start, and the counts at the end. Default is false.

=back

=h ports read-only

What is done with the flows to each server port, and which rule or preprocessor forces inspection.

=h inspected read-only

The number of packets sent.

=h skipped read-only

The number of packets that Snort will not see. A held packet counts when its flow ends.

=h rules write-only

Loads the file of this name in place of RULES.

=e

  FromCapture(x.pcap, STOP true) -> flows :: FlowClassifier -> all :: EventDispatcher -> Discard;
  flows[1] -> Discard;
  flows[2] -> ToSnort;
  SnortPrefilter(all.packet, RULES snort.conf);

=a

SnortRules, ToSnort
*/
class SnortPrefilter : public EventElement {
  public:
    const char *class_name() const override { return "SnortPrefilter"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> reload() override;
    bool reads(const String &path) const override;
    weir::EventSet also_needs() const override { return weir::EventKind::orphan; }
    bool injects() const override { return true; }
    std::function<void()> load(const String &path) override;
    std::function<void()> inherit(EventElement &old) override;

  private:
    using Counters = weir::detect::prefilter::Counters;

    std::shared_ptr<const weir::detect::prefilter::Policy> compile(const std::string &file) const;
    std::function<void()>
    prepare(const std::shared_ptr<const weir::detect::prefilter::Policy> &policy);
    std::string ports() { return _policy->report(); }

    String _path;
    String _cache;
    bool _quiet = false;
    weir::detect::prefilter::Limits _limits;
    uint64_t _memory = 0;
    std::shared_ptr<const weir::detect::prefilter::Policy> _policy;
    std::vector<weir::detect::prefilter::Prefilter *> _engines;
    weir::host::PerEngine<Counters> _counters;
};

CLICK_ENDDECLS
#endif
