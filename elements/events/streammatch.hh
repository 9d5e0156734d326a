#ifndef WEIR_STREAMMATCH_HH
#define WEIR_STREAMMATCH_HH
#include "../base/inspectorelement.hh"
#include "../base/perengine.hh"
#include "match/stream_matcher.hh"
CLICK_DECLS

/*
=c

StreamMatch(EVENT, PATTERNS [, I<keywords>])

=s flow

finds patterns in TCP streams

=d

A filter that scans each direction of a connection with Hyperscan, and raises its own event once for
each match, in order of the offset at which the match ends. The matches are the same however the
bytes were cut, reordered or resent. None spans two directions or a hole. A pattern that is anchored
to the end fires when the stream closes, unless its last bytes are missing.

Hyperscan reports every offset at which a match can end, so C</a+/> fires on each C<a>; the flag
C<H> limits a pattern to once per stream. Only flows with a subscriber below the filter are scanned.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event.

=item PATTERNS

A file with one C<ID:/regex/flags> per line, and C<#> for comments. A bad pattern is reported with
its line before any packet is read. The file is read again at SIGHUP: see FlowClassifier.

=item MEMORY

The cap on Hyperscan's state for all streams. At the cap, a quiet stream loses its state and is
scanned afresh from its next bytes, as after a hole. Default is 256MB.

=item OPTIONAL

Boolean. An empty PATTERNS disables this element and all below it, provided that a SnortRules or
another StreamMatch in the graph has a file. Default is false.

=item QUIET

Boolean. Leaves out the line on standard error, at the end of a run, that names the pattern file and
counts the matches. Default is false.

=back

=h count read-only

The number of matches.

=h bytes read-only

The number of bytes scanned.

=h evictions read-only

How often a stream lost its state at the MEMORY cap.

=h limited read-only

The number of chunks that had more than 262,144 matches. The rest of their matches are not raised.

=e

  hit :: StreamMatch(web.data, PATTERNS patterns.txt);
  AlertLog(hit, alerts.json);

=a

AlertLog, BlockFlow, EventDispatcher, TCPReassembler
*/
class StreamMatch : public InspectorElement {
  public:
    const char *class_name() const override { return "StreamMatch"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> reload() override;
    bool reads(const String &file) const override;
    weir::EventSet also_needs() const override { return weir::StreamMatcher::also_needs; }

  private:
    bool _quiet = false;
    std::shared_ptr<const weir::PatternSet> _patterns;
    uint64_t _memory = 256 * weir::mebibyte;
    std::vector<weir::StreamMatcher *> _matchers;
    weir::host::PerEngine<weir::MatchCounters> _counters;
};

CLICK_ENDDECLS
#endif
