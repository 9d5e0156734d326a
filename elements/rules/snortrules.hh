#ifndef WEIR_SNORTRULES_HH
#define WEIR_SNORTRULES_HH
#include "../base/inspectorelement.hh"
#include "../base/perengine.hh"
#include "detect/rules/rule_engine.hh"
CLICK_DECLS

/*
=c

SnortRules(EVENT, RULES [, I<keywords>])

=s flow

raises an event for each rule of Snort or Suricata that matches

=d

A filter that applies rules in the language of Snort 2, Snort 3 or Suricata to the packets, streams,
transactions and files of a dispatcher's flows. C<NAME.alert> is raised by C<alert>, C<drop> and
C<reject> rules, C<NAME.log> by C<log> rules, and C<NAME.tagged> by each later packet that a rule's
C<tag> asks for. A match is found however a stream was cut, reordered or resent, and
however far apart its contents lie in a message.

In a chain with INLINE, C<drop>, C<sdrop> and C<reject> block the flow, beginning with the packet
that completes the match. C<reject> also resets a TCP connection, and so needs the classifier's
output 2. In any other chain they only alert. A block that no alert explains, such as that of
C<sdrop>, raises the error C<denied_by_rule>.

Each message has a budget of work, which no other flow can use up. A rule that
cannot be decided within it raises the error C<match_limit>. At this and every other limit, an inline
chain blocks the flow if a blocking rule could be affected.

A rule that cannot be honoured in full is not applied, and is listed on standard error with its file,
line and option. The graph does not start if no rule is left, or if its chain is inline and a
blocking rule was refused; a reload then keeps the old rules. docs/rules.md has the languages
and the limits.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<data> event. The filter gets that dispatcher's packets too.

=item RULES

A file of rules, a F<snort.conf> that includes them, a folder, a glob, or an archive such as a
F<.tar.gz>. Of a folder or an archive, every F<*.rules> is read. A variable that is not defined has
the value that the dialect's program ships.

=item DIALECT

C<snort2>, C<snort3> or C<suricata>. By default, or if it is empty, the syntax of the rules decides,
and a set with no sign of the other two is read as Snort 2's.

=item HOME_NET

The addresses of the protected network, such as C<"10.0.0.0/8,192.168.1.0/24">. Unless it is empty,
it overrides the definition in any file.

=item STRICT

Boolean. Refuse to start if any rule or filter cannot be honoured. Default is false.

=item CHECK

Boolean. The graph reads no traffic and only prints C<coverage>, so it starts whatever rules were
refused, unless STRICT is set. Default is false.

=item CACHE

The folder for compiled patterns, or C<""> for none. Default is F<$XDG_CACHE_HOME/weir>, or
F<~/.cache/weir>.

=item MATCH_LIMIT

The work with which each message starts, for all its rules together, in units of about a nanosecond.
Default is 100000.

=item WORK

The units of work that each byte of a message adds, from 1 to 1000. Default is 64.

=item MEMORY

The cap on open messages, and as much again for the HTTP parser. At the cap, the message that has
waited longest is evicted, and its flow raises the error C<state_evicted>. Default is 40% of the
process's cap.

=item OPTIONAL

Boolean. An empty RULES disables this element and all below it, provided that the chain is
passive, or that a StreamMatch or another SnortRules in the graph has a file. Default is false.

=item QUIET

Boolean. Leaves out the list of refused rules, and the lines that count rules and alerts. Default is
false.

=back

=h count read-only

The number of alerts.

=h coverage read-only

A line for each refused rule and for each line that is meant for another part of Snort, and then
their counts.

=h blocked read-only

How often a rule dropped a packet or blocked a flow.

=h filtered read-only

The number of matches that a C<pass> rule, a threshold or a suppression held back.

=h bytes read-only

The number of payload bytes inspected.

=h candidates read-only

How often a rule was evaluated.

=h limited read-only

How often a rule ran out of work or found the table of rates full, or an HTTP message reached a
limit. Each raises an C<error>.

=h evictions read-only

How often a message was evicted at the MEMORY cap.

=h rules read/write

The name of the rule file. Write another to load it, as a reload would.

=e

  ids :: SnortRules(all.data, RULES snort.conf);
  AlertLog(ids.alert, alerts.json);

=a

AlertLog, SnortPrefilter, StreamMatch, ToSnort
*/
class SnortRules : public InspectorElement {
  public:
    const char *class_name() const override { return "SnortRules"; }
    int configure_phase() const override;
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::NodeId join(weir::Plan &plan, weir::NodeId parent) override;
    std::function<void()> reload() override;
    bool reads(const String &file) const override;
    std::vector<std::string> branches() const override { return {"alert", "log", "tagged"}; }
    weir::EventSet also_needs() const override {
        return weir::detect::rules::RuleEngine::also_needs;
    }
    void declare(weir::Subscription &subscription) const override { subscription.sends = _resets; }
    bool injects() const override { return _inline && is_enabled() && _index->set().rejects(); }
    std::function<void()> load(const String &path) override;
    std::function<void()> inherit(EventElement &old) override;

  private:
    std::vector<uint16_t> proxied_ports() const;
    using Counters = weir::detect::rules::RuleEngine::Counters;

    /// Flowbits keep the numbers that they have in `earlier`, which is null at the start.
    std::shared_ptr<const weir::detect::rules::RuleIndex>
    compile(const std::string &file, const weir::detect::rules::RuleIndex *earlier) const;
    std::function<void()>
    prepare(const std::shared_ptr<const weir::detect::rules::RuleIndex> &index);
    /// Throws if the chain is inline and would lack a blocking rule that was meant to be in the set.
    void check_inline(const weir::detect::rules::RuleSet &set) const;
    std::string coverage() { return is_enabled() ? _index->set().coverage() : ""; }
    std::string limited() { return std::to_string(limit_count()); }
    std::string evictions();
    uint64_t limit_count() const;

    String _cache;
    String _home_net;
    std::optional<weir::Dialect> _dialect;
    bool _strict = false;
    bool _check = false;
    bool _quiet = false;
    bool _inline = false;
    bool _resets = false;
    weir::detect::rules::RuleLimits _limits;
    std::shared_ptr<const weir::detect::rules::RuleIndex> _index;
    std::shared_ptr<weir::detect::rules::HostState> _hosts;
    std::vector<weir::detect::rules::RuleEngine *> _engines;
    weir::host::PerEngine<Counters> _counters;
};

CLICK_ENDDECLS
#endif
