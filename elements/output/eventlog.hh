#ifndef WEIR_EVENTLOG_HH
#define WEIR_EVENTLOG_HH
#include "logelement.hh"
#include "output/flow_choice.hh"
CLICK_DECLS

/*
=c

EventLog(EVENT [, FILENAME, I<keywords> FLOW, SCOPE, APPEND, HOOK])

=s flow

writes each event as a line of JSON

=d

Writes one JSON object each time EVENT is raised, with its time, its flow and the details that its
kind has: hook, direction, offset, length, gap, anomaly, TCP states, reason or signature. Use it to
see what a filter or an action would be told. It writes no payload.

EVENT may also be the bare name of a dispatcher, for all of its events on both hooks. With FLOW or
SCOPE, that traces one flow.

FILENAME is as for AlertLog. A log runs after the other subscribers of its event, and so sees their
verdicts.

Keyword arguments are:

=over 8

=item FLOW

Integer. Write only the events of the flow with this C<flow_id>. A capture gives the same IDs in
every run, with any number of threads.

=item SCOPE

A pcap filter, as for EventDispatcher. Write only the events of flows that it accepts.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=item HOOK

C<sender> or C<receiver>: when to see a C<packet> or C<state> event.

=back

=h count read-only

The number of events so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  EventLog(web.state, HOOK sender);
  EventLog(web.error);
  EventLog(web, trace.json, SCOPE "host 10.0.0.1 and port 40000");

=a

EventDispatcher, FlowLog, AlertLog
*/
class EventLog : public LogElement {
  public:
    const char *class_name() const override { return "EventLog"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override;

  private:
    String _dispatcher_name; ///< set if EVENT is a bare dispatcher, for all of its events
    weir::output::FlowChoice _choice;
};

CLICK_ENDDECLS
#endif
