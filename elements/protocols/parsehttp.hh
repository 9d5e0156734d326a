#ifndef WEIR_PARSEHTTP_HH
#define WEIR_PARSEHTTP_HH
#include "parserelement.hh"
CLICK_DECLS

/*
=c

ParseHTTP(EVENT [, I<keywords> HEAD_SIZE, INFLATE_SIZE, INFLATE_RATIO, MEMORY])

=s flow

raises events for HTTP/1 messages

=d

A filter for HTTP/1, which it recognises by its content, on any port. It sets the flow's C<app_proto>
to C<http>. It skips a PROXY protocol header or a SOCKS handshake, follows pipelining and chunking,
decodes gzip, deflate, Brotli and Zstandard, and finds the next message after a gap. EVENT is a
dispatcher's C<data> event, a nested stream, or an EventFilter under either.

Its events are C<request>, C<response>, C<body>, C<transaction> and C<tunnel>. C<body> and C<tunnel>
are also nested streams, which StreamMatch, StreamDump and other parsers can read. docs/fields.md
describes each event and each field.

SnortRules and every other element that names the same EVENT share one parser with this element. It
gets a parser of its own only if its keywords set different limits.

In an inline chain, while anything is subscribed to C<request>, C<response> or C<body>, or reads
the tunnel, a flow is blocked if a limit is reached or if receivers disagree on how to read it.

Keyword arguments are:

=over 8

=item HEAD_SIZE

Size, from 64 bytes to 16MB. A longer head is cut there, and the parser looks for the next message.
Default is 1MB.

=item INFLATE_SIZE

Size. The most that one body is decompressed to. By default only INFLATE_RATIO applies.

=item INFLATE_RATIO

Integer. The most decompressed bytes for each byte of a stream, beyond the first 64MB that its bodies
give. Default is 1100, which no gzip stream can reach.

=item MEMORY

Size. The cap on what the parser keeps: half for unfinished messages, and half for what is
remembered of flows. What has waited longest is dropped first. Default is 40% of the chain's
memory cap.

=back

=h count read-only

The number of requests and responses so far.

=h flows read-only

The number of flows that were recognised as HTTP.

=h malformed read-only

The number of C<bad_message> errors.

=h resumed read-only

How often the parser found its place again, after a gap or a fault.

=h evictions read-only

How often something that was kept for a flow was dropped at the MEMORY cap.

=h oversized read-only

The number of heads that were cut at HEAD_SIZE.

=h inflate_limited read-only

The number of bodies that were cut at INFLATE_SIZE or INFLATE_RATIO.

=h pipeline_limited read-only

How often a response came after more than 65,536 requests of its flow had been waiting.

=h undecoded read-only

The number of bodies that were passed on as they came, because their coding is unknown or their
bytes were not in the declared coding.

=e

  http :: ParseHTTP(all.data);
  ProtocolLog(http, eve.json);
  StreamDump(http.body, bodies);
  tls :: ParseTLS(http.tunnel);

=a

ParseTLS, ParseDNS, ParseProtocol, ProtocolLog
*/
class ParseHTTP : public ParserElement {
  public:
    ParseHTTP() : ParserElement("http") {}

    const char *class_name() const override { return "ParseHTTP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
};

CLICK_ENDDECLS
#endif
