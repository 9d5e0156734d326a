#ifndef WEIR_LAYERSTACK_HH
#define WEIR_LAYERSTACK_HH
#include "../base/chainelement.hh"
CLICK_DECLS

/*
=c

LayerStack(MODULE)

=s flow

follows protocols that are described in Python

=d

A stage of a FlowClassifier's chain. It runs a generated protocol stack in place of the built-in
layers, on top of them or under them, as the stack's description says. docs/layers.md has the
language.

MODULE is the file that C<weir-layers build> wrote, or one of the stacks that come with Weir:
C<tcpip>, C<gtp>, C<pptp>, C<quic> or C<sctp>. A module that was built for another version of Weir is
refused. It is native code, so load only what you trust.

The stack's connections are flows like any others, with C<start>, C<packet>, C<data>, C<error> and
C<end> events, and with the classifier's limits and timeouts. LayerEvents gives a layer's own events
and fields. Sequences are buffered as TCPReassembler does by default. To change that, add a
TCPReassembler to the chain, or a TCPTracker to keep no bytes.

A chain has one stack, which may hold any number of protocols.

=h stream_bytes read-only

The number of stream bytes that were delivered.

=h layers read-only

One line for each layer: its name, its events and its fields.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> LayerStack(sctp)
    -> all :: EventDispatcher -> Discard;
  StreamDump(all.data, streams);

=a

LayerEvents, FlowClassifier, TCPReassembler
*/
class LayerStack : public ChainElement {
  public:
    const char *class_name() const override { return "LayerStack"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void adjust(weir::Options &options) const override;

  private:
    std::string layers() const;

    std::shared_ptr<const weir::layers::Stack> _stack;
};

CLICK_ENDDECLS
#endif
