#include "layers/runtime.hh"

namespace weir {

using namespace layers;

Instance *Engine::Core::Layers::open(Assembly *assembly) {
    if (!assembly)
        return nullptr;
    Entry &entry = new_entry();
    entry.assembly = assembly;
    entry.sole_block.reset();
    entry.data = assembly->data.data();
    return &entry;
}

Instance *Engine::Core::Layers::find_instance(const Key &key) {
    return open(_assemblies.find(key, _core._clock));
}

Instance *Engine::Core::Layers::create_instance(const Key &key) {
    _untidy = true;
    if (key.overflowed)
        _core._events.emit_stray_error(Anomaly::message_limit, _core.stamp(), nullptr);
    return open(&_assemblies.create(key, _core._clock));
}

uint64_t Engine::Core::Layers::store(Trip &trip, Instance &instance, Instance *flow, LayerId layer,
                                     const Block &block) {
    Entry &entry = entry_of(instance);
    Assembly &assembly = *entry.assembly;
    const bool is_alone =
        assembly.end.held == 0 &&
        (assembly.spool.length == 0 || (block.starts && block.numbering == Numbering::none));
    const auto [flags, anomaly] = _assemblies.store(assembly, block);
    if (anomaly != Anomaly::none)
        report(flow, layer, anomaly);
    assembly.frames = (is_alone ? 0 : assembly.frames) + trip.route.frames;
    assembly.frame_bytes = (is_alone ? 0 : assembly.frame_bytes) + trip.route.frame_bytes;
    entry.sole_block =
        is_alone && flags == inserted::no_hole ? std::optional(block.data) : std::nullopt;
    _stored = _untidy = true;
    return flags;
}

Span Engine::Core::Layers::assemble(Trip &trip, Instance &instance) {
    Entry &entry = entry_of(instance);
    Spool whole = _assemblies.assemble(*entry.assembly);
    _stored = false;
    _untidy = true;
    // A datagram that came in one piece stays where it is, so that it keeps its own headers.
    if (const std::optional<Span> sole = std::exchange(entry.sole_block, std::nullopt))
        return *sole;
    if (whole.length != 0) {
        trip.route.frames = entry.assembly->frames;
        trip.route.frame_bytes = entry.assembly->frame_bytes;
    }
    return _scratch.keep(std::move(whole));
}

void Engine::Core::Layers::destroy(Instance &instance) {
    Assembly &assembly = *entry_of(instance).assembly;
    // Its layer may yet pass on what it kept.
    _scratch.keep({std::move(assembly.data)});
    _assemblies.destroy(assembly);
    _stored = false;
    _untidy = true;
}

} // namespace weir
