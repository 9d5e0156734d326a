#ifndef WEIR_PROTOCOLLOG_HH
#define WEIR_PROTOCOLLOG_HH
#include "../output/logelement.hh"
#include "weir/schema.hh"
CLICK_DECLS

/*
=c

ProtocolLog(EVENT [, FILENAME, I<keywords> OMIT, PASSWORDS, SEED, APPEND])

=s flow

writes the records of application protocols

=d

Writes an EVE record, such as C<http>, C<tls> or C<dns>, each time EVENT is raised. EVENT is a parser or
a LayerEvents, one of its events, or a filter below it. A parser's bare name stands for the events
that give the records which Suricata writes, such as C<transaction> for HTTP. docs/fields.md marks
those events, and lists the members of each record.

FILENAME is as for AlertLog, and defaults to C<->, standard output. Logs that name the same file
share it, with their lines in the order of the events.

Keyword arguments are:

=over 8

=item OMIT

Fields to leave out of the records, such as C<"tls.ja4 http.referer">. docs/fields.md has their
names. Default is none.

=item PASSWORDS

Boolean. Whether URLs keep their passwords, which otherwise read C<***>. Default is false.

=item SEED

Integer from 0 to 65535. The seed of the Community ID. Default is 0.

=item APPEND

Boolean. Keep what the file already holds. Default is true on a live link, and otherwise false.

=back

=h count read-only

The number of records so far.

=h lost read-only

The number of records that did not reach the file, whichever of its logs they came from.

=h filename read/write

FILENAME. Write another name to have later records appended to that file.

=e

  http :: ParseHTTP(all.data);
  dns :: ParseDNS(all.data);
  ProtocolLog(http, eve.json);
  ProtocolLog(dns.query, eve.json);

=a

ParseHTTP, ParseTLS, ParseDNS, ParseProtocol, LayerEvents, FlowLog
*/
class ProtocolLog : public LogElement {
  public:
    const char *class_name() const override { return "ProtocolLog"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    void declare(weir::Subscription &subscription) const override;

  private:
    std::vector<const weir::FieldSpec *> _omitted;
    uint16_t _seed = 0;
    bool _logs_passwords = false;
};

CLICK_ENDDECLS
#endif
