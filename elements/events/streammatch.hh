#ifndef WEIR_STREAMMATCH_HH
#define WEIR_STREAMMATCH_HH
#include "../base/inspectorelement.hh"
#include "../base/perengine.hh"
#include "detect/patterns/stream_matcher.hh"
CLICK_DECLS

/*
=c

StreamMatch(EVENT, PATTERNS [, I<keywords>])

=s flow

finds patterns in TCP streams and in datagrams

=d

A filter that scans traffic with Hyperscan, and raises its own event once for each match, in order of
the offset at which the match ends. Each direction of a TCP connection is scanned as one stream, so
the matches are the same however its bytes were cut, reordered or resent. No match spans two
directions or a hole. The payload of every other IP datagram, such as UDP or ICMP, is scanned on its
own, after its fragments have been joined.

C<^> and C<$> are the start and the end of a stream or a datagram. If the bytes of a match had been
forwarded before the end of their stream was known, its alert says C<allowed>.

Hyperscan reports every offset at which a match can end, so C</a+/> fires on each C<a>; the flag
C<H> limits a pattern to once for each stream or datagram. Only flows with a subscriber below the
filter are scanned. docs/patterns.md has the details.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event, with which the filter gets that dispatcher's C<datagram> events too.
It may also be a nested stream, such as C<http.body>, or an EventFilter under a stream. Each body is
then scanned as a stream of its own, and offsets count from its start.

=item PATTERNS

A file with one C<ID:/regex/flags> per line, and C<#> for comments. A bad pattern is reported with
its line before any packet is read. The file is read again at SIGHUP: see FlowClassifier.

=item MEMORY

The cap on Hyperscan's state for all streams. At the cap, a quiet stream loses its state. Its next
bytes raise the error C<state_evicted>, and an inline chain blocks its flow. Default is a quarter of
the FlowClassifier's MEMORY.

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
Each raises the error C<match_limit>, and an inline chain blocks its flow.

=h patterns read/write

The name of the pattern file. Write another to load it, as a reload would.

=e

  hit :: StreamMatch(web.data, PATTERNS patterns.txt);
  AlertLog(hit, alerts.json);

=a

ParseHTTP, AlertLog, BlockFlow, EventDispatcher, TCPReassembler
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
    weir::EventSet also_needs() const override;
    std::function<void()> load(const String &path) override;
    std::function<void()> inherit(EventElement &old) override;

  private:
    bool reads_any_stream() const override { return true; }
    void replace(const std::shared_ptr<const weir::detect::PatternSet> &patterns,
                 const weir::detect::PatternMapping &mapping);

    std::vector<weir::detect::Pattern> _first_patterns; ///< as the graph was configured
    bool _quiet = false;
    std::shared_ptr<const weir::detect::PatternSet> _patterns;
    uint64_t _memory = 0; ///< 0 takes a share of the process's cap
    std::vector<weir::detect::StreamMatcher *> _matchers;
    weir::host::PerEngine<weir::detect::MatchCounters> _counters;
};

CLICK_ENDDECLS
#endif
