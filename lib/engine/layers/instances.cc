#include "engine/layers/runtime.hh"
#include "packet/decode/flow_key.hh"
#include "weir/flow_key.hh"

namespace weir::engine {

using namespace layers;

namespace {

/// Notes whose pieces an assembly holds. Below the transport layer, only the first has the ports.
void note_ends(Assembly &assembly, const Route &route, const Block &block, bool is_alone) {
    constexpr size_t ports_size = 4;
    if (route.ip_version == 0 || (!is_alone && (assembly.key.port[0] | assembly.key.port[1]) != 0))
        return;
    const auto write = [&](uint16_t source_port, uint16_t destination_port) {
        assembly.sender = write_key(assembly.key, {route.source,
                                                   route.destination,
                                                   source_port,
                                                   destination_port,
                                                   route.protocol,
                                                   route.ip_version,
                                                   {},
                                                   route.tunnel_id});
    };
    write(route.source_port, route.destination_port);
    const Bytes data = block.data.bytes;
    if (assembly.key.has_ports() && !knows_ports(assembly.key) &&
        block.numbering != Numbering::none && block.meta == 0 && data.size >= ports_size)
        write(data.be16(0), data.be16(2));
}

} // namespace

Instance *Engine::Core::Layers::open(Assembly *assembly, const Key &key) {
    if (!assembly)
        return nullptr;
    Entry &entry = new_entry();
    entry.assembly = assembly;
    entry.key = key;
    entry.sole_block.reset();
    entry.data = assembly->data.data();
    return &entry;
}

Instance *Engine::Core::Layers::find_instance(const Key &key) {
    return open(_assemblies.find(key, _core._clock), key);
}

Instance *Engine::Core::Layers::create_instance(const Key &key) {
    _needs_cleanup = true;
    if (key.overflowed)
        _core._events.emit_stray_error(Anomaly::message_limit, _core.stamp(), nullptr);
    return open(&_assemblies.create(key, _core._clock), key);
}

uint64_t Engine::Core::Layers::store(Traversal &traversal, Instance &instance, Instance *flow,
                                     LayerId layer, const Block &block) {
    Entry &entry = entry_of(instance);
    Assembly &assembly = *entry.assembly;
    if (assembly.blocked) {
        _drop = _needs_cleanup = true;
        refuse(_reading);
        report(flow, layer, Anomaly::fragment_blocked);
        return 0;
    }
    const bool is_alone =
        assembly.end.held == 0 &&
        (assembly.buffer.length == 0 || (block.starts && block.numbering == Numbering::none));
    note_ends(assembly, traversal.route, block, is_alone);
    const auto [flags, anomaly] = _assemblies.store(assembly, block);
    if (anomaly != Anomaly::none)
        report(flow, layer, anomaly);
    assembly.frames = (is_alone ? 0 : assembly.frames) + traversal.route.frames;
    assembly.frame_bytes = (is_alone ? 0 : assembly.frame_bytes) + traversal.route.frame_bytes;
    entry.sole_block =
        is_alone && flags == inserted::no_hole ? std::optional(block.data) : std::nullopt;
    // Bytes that an ending flow releases do not belong to the current packet.
    _stored += !_closing && std::exchange(assembly.turn, _turn) != _turn;
    _needs_cleanup = true;
    return flags;
}

Span Engine::Core::Layers::assemble(Traversal &traversal, Instance &instance) {
    Entry &entry = entry_of(instance);
    MessageBuffer whole = _assemblies.assemble(*entry.assembly);
    release(*entry.assembly);
    // A datagram that came in one piece stays where it is, so that it keeps its own headers.
    if (const std::optional<Span> sole = std::exchange(entry.sole_block, std::nullopt))
        return *sole;
    if (whole.length != 0) {
        traversal.route.frames = entry.assembly->frames;
        traversal.route.frame_bytes = entry.assembly->frame_bytes;
        if (_core._options.flows.forwarding && !_closing)
            _joined.push_back(entry.key);
    }
    return _scratch.keep(std::move(whole));
}

void Engine::Core::Layers::destroy(Instance &instance) {
    Assembly &assembly = *entry_of(instance).assembly;
    release(assembly);
    if (assembly.blocked)
        return;
    // Keep the instance's data until the packet's end, since its layer may still pass it on.
    _scratch.keep({std::move(assembly.data)});
    _assemblies.destroy(assembly);
}

/// Stops counting the current packet as stored in this assembly.
void Engine::Core::Layers::release(Assembly &assembly) {
    _stored -= std::exchange(assembly.turn, 0) == _turn;
    _needs_cleanup = true;
}

/// Blocks the datagrams that the dropped packet completed. The receiver already has their other
/// fragments, so a resent copy of the last one must not pass.
void Engine::Core::Layers::block_joined() {
    for (const Key &key : _joined) {
        Assembly *known = _assemblies.find(key, _core._clock);
        (known ? *known : _assemblies.create(key, _core._clock)).blocked = true;
    }
}

} // namespace weir::engine
