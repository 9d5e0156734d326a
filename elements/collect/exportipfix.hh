#ifndef WEIR_EXPORTIPFIX_HH
#define WEIR_EXPORTIPFIX_HH
#include "../base/perengine.hh"
#include "../output/logelement.hh"
#include "output/ipfix/meter.hh"
CLICK_DECLS

/*
=c

ExportIPFIX(EVENT [, FILENAME, I<keywords> COLLECTOR, ACTIVE_TIMEOUT, IDLE_TIMEOUT, DOMAIN, APPEND])

=s flow

sends flow records to an IPFIX collector or a file

=d

Makes bidirectional IPFIX records, with the client as the source. A flow has one record, or several
whose counts sum to its total: the timeouts here end a record, but neither the flow nor its
reassembly. Octets are those of IP datagrams.

Without COLLECTOR, the messages go to FILENAME, which is as for AlertLog.

Keyword arguments are:

=over 8

=item EVENT

A dispatcher's C<end> event.

=item COLLECTOR

Where to send over UDP: C<host:port>, C<[v6]:port>, a host with the port 4739, or a port on
127.0.0.1. Sending never waits, and a collector may come and go.

=item ACTIVE_TIMEOUT

A record ends this long after its first packet; 0 is never. Default is 300s.

=item IDLE_TIMEOUT

A record ends this long after its last packet; 0 is never. Default is 60s.

=item DOMAIN

Integer. The observation domain of the chain's first thread; further threads count up from it.
Default is 1.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=back

=h count read-only

The number of flow records so far.

=h lost read-only

The number of records that could not be sent or written, or that the collector's host refused.

=e

  ExportIPFIX(all.end, COLLECTOR 192.0.2.7:4739, ACTIVE_TIMEOUT 60s, IDLE_TIMEOUT 15s);

=a

FlowLog, LongFlow, ServeMetrics
*/
class ExportIPFIX : public LogElement {
  public:
    const char *class_name() const override { return "ExportIPFIX"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    weir::EventSet also_needs() const override { return weir::output::ipfix::Meter::also_needs; }
    std::function<void()> inherit(EventElement &old) override;

  private:
    const weir::output::FileKind &file_kind() const override {
        return weir::output::ipfix::file_kind;
    }
    std::string lost() const;

    std::optional<weir::SocketAddress> _collector;
    weir::output::ipfix::Timeouts _timeouts;
    uint32_t _domain = 1;
    weir::host::PerEngine<weir::output::ipfix::Counters> _counters;
};

CLICK_ENDDECLS
#endif
