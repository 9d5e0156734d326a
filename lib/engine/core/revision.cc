#include <tuple>

#include "engine/layers/runtime.hh"

namespace weir::engine {

struct Revision {
    Options options;
    Plan plan;
    Trees trees;
};

namespace {

/// The options that decide the shape of the flow table, or the meaning of what it holds.
auto fixed_part_of(const Options &options) {
    const DecodeOptions &decode = options.decode;
    const TcpOptions tcp = options.tcp.value_or(TcpOptions{});
    return std::make_tuple(options.flows.capacity, options.flows.forwarding,
                           options.flows.reliable_source, options.threads, options.memory_cap,
                           options.stack, options.follower, options.tcp.has_value(), tcp.reassemble,
                           tcp.verify, tcp.depth, tcp.history_memory, decode.tunnel_depth,
                           decode.key_on_vlan, decode.key_on_tunnel, decode.pair_tunnel_ids,
                           decode.teredo_on_any_port, decode.verify_checksums,
                           decode.fragment_timeout, decode.fragment_memory);
}

} // namespace

bool Engine::Core::can_revise(const Options &options) const {
    return fixed_part_of(options) == fixed_part_of(_options);
}

std::shared_ptr<Revision> Engine::Core::prepare(Options options, const Plan &plan,
                                                const std::vector<bool> &kept) const {
    options.layer_data = _layer_data.get();
    options.decode.forwarding = options.flows.forwarding;
    return std::make_shared<Revision>(Revision{options, plan, Trees(options, plan, kept)});
}

void Engine::Core::revise(Revision &revision, const std::vector<Inheritance> &inheritance) {
    _options.flows = revision.options.flows;
    _options.tcp = revision.options.tcp;
    const bool has_new_timeouts = _expiry.set_timeouts(_options.flows);
    if (_options.tcp)
        _tcp.set_options(*_options.tcp);
    if (_layers)
        _layers->listen_for(revision.plan);

    std::vector<PacketContext> flows;
    for (const Slot slot : _flows.slots()) {
        flows.push_back({_flows[slot], slot, stamp()});
        flows.back().ending = _flows.is_retired(slot);
    }
    _events.change_plan(revision.plan, revision.trees, inheritance, flows);
    for (const PacketContext &context : flows)
        if (has_new_timeouts && !context.ending)
            _expiry.refile(context.slot);
}

} // namespace weir::engine
