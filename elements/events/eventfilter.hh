#ifndef WEIR_EVENTFILTER_HH
#define WEIR_EVENTFILTER_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "detect/expression/expression.hh"
CLICK_DECLS

/*
=c

EventFilter(EVENT, EXPRESSION [, I<keywords> HOOK])

=s flow

passes on the events that meet a condition

=d

A filter that raises EVENT again, as its own event, whenever EXPRESSION holds. The expression tests
fields of the flow, the packet and the event, and as C<NAME.field>, what another element knows of the
flow. docs/expressions.md has the language. Write it in double quotes, since a comma or C<//> would
otherwise end it.

Under a stream, such as C<all.data> or C<http.body>, it passes on the chunks for which EXPRESSION
holds. A parser, a StreamMatch or a StreamDump below it sees the others as a gap.

A misspelt name, a value of the wrong type and a field that EVENT never has are refused before any
packet is read. Neighbouring filters that test the same field share one lookup, so those that do not
fire cost nothing each.

Keyword arguments are:

=over 8

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=back

=h count read-only

The number of events that it has raised.

=h expression read/write

EXPRESSION. A new one applies at once, to open flows too. A bad one is refused, and changes nothing.

=e

  upload :: EventFilter(all.end, "client_ip in 10.0.0.0/8 and bytes_toserver > 100MB");
  FlowLog(upload, uploads.json);

=a

EventDispatcher, MeasureTCP, StreamMatch
*/
class EventFilter : public EventElement {
  public:
    const char *class_name() const override { return "EventFilter"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &) override;
    bool is_filter() const override { return true; }
    bool passes_events_on() const override { return true; }
    void declare(weir::Subscription &subscription) const override;

  private:
    int compile(const String &text, ErrorHandler *errh);
    std::string expression() const { return weir::host::to_std(_text); }

    String _text;
    std::shared_ptr<const weir::detect::Expression> _expression;
    std::vector<const EventElement *> _peers;
    weir::host::PerEngine<uint64_t> _count;
};

CLICK_ENDDECLS
#endif
