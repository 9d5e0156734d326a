#include "proto/layer_client.hh"

#include <algorithm>

#include "proto/app_layer.hh"

namespace weir::proto {
namespace {

/// The `make` of a layer's subscription. Later clients find the layer by it, and add to its setup.
struct LayerMaker {
    std::shared_ptr<LayerSetup> setup;

    std::unique_ptr<Subscriber> operator()(const Options &options) const {
        return std::make_unique<AppLayer>(*setup, options);
    }
};

bool has_filter_above(const Plan &plan, NodeId parent) {
    return plan.nodes()[parent].parent != Plan::none;
}

/// Every scope has the same built-in events, so their clients can share a layer.
bool has_same_source(const Plan &plan, const Plan::Node &layer, NodeId parent,
                     const Subscription &client) {
    const Subscription &own = layer.subscription;
    if (has_filter_above(plan, parent))
        return layer.parent == parent && own.branch == client.branch;
    return !has_filter_above(plan, layer.parent) && own.events == client.events;
}

bool agrees(const LayerSetup &setup, const LayerRequest &request) {
    return std::all_of(request.protocols.begin(), request.protocols.end(), [&](const auto *wanted) {
        const auto use = setup.protocols.find(wanted);
        return use == setup.protocols.end() || !use->second.settings || !request.settings ||
               *use->second.settings == *request.settings;
    });
}

NodeId find_layer(const Plan &plan, NodeId parent, const Subscription &client,
                  const LayerRequest &request) {
    for (NodeId id = 0; id < plan.nodes().size(); ++id) {
        const Plan::Node &node = plan.nodes()[id];
        const auto *maker = node.subscription.make.target<LayerMaker>();
        if (maker && has_same_source(plan, node, parent, client) && agrees(*maker->setup, request))
            return id;
    }
    return Plan::none;
}

/// A parser's limits are fixed when it is made, so they must be the same.
bool layer_can_stay(const Subscription &old, const Subscription &successor) {
    const auto *before = old.make.target<LayerMaker>();
    const auto *after = successor.make.target<LayerMaker>();
    if (!before || !after)
        return false;
    const auto &known = before->setup->protocols;
    return std::all_of(known.begin(), known.end(), [&](const auto &use) {
        const auto same = after->setup->protocols.find(use.first);
        return same == after->setup->protocols.end() ||
               same->second.settings.value_or(ParserSettings()) ==
                   use.second.settings.value_or(ParserSettings());
    });
}

NodeId add_layer(Plan &plan, NodeId parent, const Subscription &client) {
    const bool is_filtered = has_filter_above(plan, parent);
    const auto setup = std::make_shared<LayerSetup>();
    setup->is_nested = client.input == Subscription::nested_streams;
    setup->has_streams = setup->is_nested || client.events.meets(EventKind::data);
    // A dispatcher's `data` stands for all that its flows carry, so UDP is read too.
    setup->has_datagrams = !setup->is_nested && (!setup->has_streams || !is_filtered);
    setup->datagram_hook =
        client.events.meets({EventKind::packet, Hook::receiver}) ? Hook::receiver : Hook::sender;

    Subscription layer;
    layer.make = LayerMaker{setup};
    layer.can_stay = layer_can_stay;
    layer.events = client.events;
    layer.branch = client.branch;
    layer.input = client.input;
    layer.is_filter = layer.keeps_state = layer.skips_plain_segments = true;
    return plan.add(is_filtered ? parent : plan.add(Scope{}), std::move(layer));
}

/// A nested stream brings its own `close` and `end`.
EventSet builtins_for(const LayerSetup &setup, const LayerRequest &request) {
    EventSet events;
    if (setup.is_nested)
        return events;
    if (setup.has_streams)
        events |= EventKind::close;
    if (!request.has_stream_listener)
        events |= EventKind::end;
    for (const Protocol *protocol : request.protocols) {
        if (setup.has_streams && setup.has_datagrams && protocol->reads_datagrams)
            events |= {EventKind::packet, setup.datagram_hook};
        if (setup.has_streams && protocol->reads_early_segments && !request.has_stream_listener)
            events |= {EventKind::packet, Hook::receiver};
    }
    return events;
}

} // namespace

NodeId add_layer_client(Plan &plan, NodeId parent, Subscription client,
                        const LayerRequest &request) {
    client.provider = find_layer(plan, parent, client, request);
    if (client.provider == Plan::none)
        client.provider = add_layer(plan, parent, client);
    LayerSetup &setup =
        *plan.nodes()[client.provider].subscription.make.target<LayerMaker>()->setup;
    for (const Protocol *protocol : request.protocols) {
        LayerSetup::Use &use = setup.protocols[protocol];
        if (request.settings)
            use.settings = request.settings;
        use.has_stream_listener |= request.has_stream_listener;
        if (protocol->prerequisite())
            setup.protocols.try_emplace(protocol->prerequisite());
    }
    plan.also_needs(client.provider, builtins_for(setup, request));
    return plan.add(parent, std::move(client));
}

} // namespace weir::proto
