#ifndef WEIR_LAYEREVENTS_HH
#define WEIR_LAYEREVENTS_HH
#include "../base/eventelement.hh"
#include "../base/perengine.hh"
#include "weir/schema.hh"
#include "weir/stack.hh"
CLICK_DECLS

/*
=c

LayerEvents(EVENT [, LAYER])

=s flow

names the events and fields of a generated layer

=d

A filter for one layer of the chain's LayerStack. EVENT is a dispatcher's C<layer> event. LAYER is the
layer's name in its stack, and by default this element's own name.

Each event that has a C<Callback> in the layer's description is C<NAME.EVENT>, and C<NAME> alone is
all of them. What the layer keeps for a flow is C<NAME.field> to an EventFilter, and goes into
C<FlowLog(WITH NAME)>. Under one of its events, that event's own fields are there too, and EventLog
writes them. ProtocolLog writes both kinds of field as one EVE record, whose C<event_type> is the
layer's name.

An event belongs to the flow that its layer is in. If the layer is outside any flow, as a tunnel is,
the event belongs to the flow inside the tunnel, or to no flow if there is none. DropPacket is
allowed under a layer that comes before any sequence has taken the packet's bytes; BlockFlow is
allowed under all.

=h count read-only

The number of events that it has raised.

=h reference read-only

The layer's events and fields, as tables in Markdown.

=e

  FromCapture(x.pcap, STOP true) -> FlowClassifier -> LayerStack(quic)
    -> all :: EventDispatcher -> Discard;
  tls :: LayerEvents(all.layer);
  BlockFlow(ads);
  ads :: EventFilter(tls.hello, "tls.server_name contains 'ads.'");
  FlowLog(all.end, WITH tls);

=a

LayerStack, EventFilter, EventLog, FlowLog, ProtocolLog
*/
class LayerEvents : public EventElement {
  public:
    const char *class_name() const override { return "LayerEvents"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    bool is_filter() const override { return true; }
    std::vector<std::string> branches() const override { return schema()->event_names(); }
    std::vector<std::string> fields() const override { return schema()->field_names(); }
    const weir::Schema *schema() const override;
    std::optional<uint32_t> logged_branch() const override { return schema()->logged_event; }
    void declare(weir::Subscription &subscription) const override;

    /// Whether its events come in time to drop their packet.
    bool comes_before_streams() const { return !layer() || layer()->before_streams; }

  private:
    /// Elements ask in no fixed order, so these work before this one is initialised. Each is null
    /// if `initialize` is going to fail.
    const weir::layers::Stack *stack() const;
    const weir::layers::LayerInfo *layer() const;
    std::string reference() const { return schema()->reference(); }

    String _layer_name;
    mutable std::optional<weir::Schema> _schema;
    weir::host::PerEngine<uint64_t> _count;
};

CLICK_ENDDECLS
#endif
