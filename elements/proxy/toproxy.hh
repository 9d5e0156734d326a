#ifndef WEIR_TOPROXY_HH
#define WEIR_TOPROXY_HH
#include "fromproxy.hh"
CLICK_DECLS

/*
=c

ToProxy(TAP)

=s proxy

lets the bytes of a frame go on through the proxy

=d

Ends the chain behind a FromProxy. The bytes of a frame that arrives here go on to their server or
client, as they were. If a frame is dropped on the way, its request gets 403, or is cut off if its
reply has begun. No queue may lie between the two elements.

Keyword arguments are:

=over 8

=item TAP

The FromProxy.

=back

=e

  tap :: FromProxy -> FlowClassifier(INLINE true) -> TCPReassembler
    -> all :: EventDispatcher -> ToProxy(tap);

=a

FromProxy, InspectStream
*/
class ToProxy : public BatchElement {
  public:
    const char *class_name() const override { return "ToProxy"; }
    const char *port_count() const override { return PORTS_1_0; }
    const char *processing() const override { return PUSH; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void push(int, Packet *packet) override;
    void push_batch(int port, PacketBatch *batch) override;

  private:
    FromProxy *_tap = nullptr;
};

CLICK_ENDDECLS
#endif
