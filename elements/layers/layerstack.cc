#include <click/config.h>
#include "layerstack.hh"
#include <filesystem>
#include "../base/hotswap.hh"
#include "../base/perengine.hh"
#include "engine/layers/layer_detail.hh"
#include "engine/layers/stack_module.hh"
CLICK_DECLS

int LayerStack::configure(Vector<String> &conf, ErrorHandler *errh) {
    String module;
    if (Args(conf, this, errh).read_mp("MODULE", FilenameArg(), module).complete() < 0)
        return -1;
    // Flows outlast a hot-swap only if the new graph has the very same stack.
    using Stack = std::shared_ptr<const weir::layers::Stack>;
    static weir::host::HotswapRegistry<Stack> registry;
    return weir::host::guarded(errh, [&] {
        const std::string name = weir::host::to_std(module);
        std::error_code not_a_file;
        const auto changed = std::filesystem::last_write_time(name, not_a_file).time_since_epoch();
        const auto shared = registry.get(std::to_string(changed.count()) + " " + name,
                                         [&] { return weir::layers::load_stack(name); });
        _stack = Stack(shared, shared->get());
    });
}

int LayerStack::initialize(ErrorHandler *errh) {
    if (ChainElement::initialize(errh) < 0)
        return -1;
    for (ChainElement *other : chain())
        if (other != this && other->cast("LayerStack"))
            return errh->error("the chain already has '%s'; describe all its layers in one stack",
                               other->declaration().c_str());
    if (_stack->look_ahead && chain_options().decode.verify_checksums)
        return errh->error("this stack reads frames itself, so the classifier's CHECKSUM would do "
                           "nothing; start the stack at builtin.ip or builtin.udp");
    return 0;
}

void LayerStack::adjust(weir::Options &options) const {
    options.stack = _stack;
    if (options.tcp)
        return;
    weir::TcpOptions defaults;
    defaults.memory = defaults.history_memory = 0; // shares of the cap, as in TCPReassembler
    options.enable_tcp(defaults);
}

std::string LayerStack::layers() const {
    std::string text;
    for (const weir::layers::LayerInfo &layer : _stack->layers) {
        text.append(layer.name).append(": events");
        for (const weir::layers::EventInfo &event : layer.events)
            text.append(" ").append(event.name);
        text.append("; fields");
        for (const weir::FieldSpec &field : weir::layers::schema_of(layer).fields)
            text.append(" ").append(field.name);
        text.append("\n");
    }
    return text;
}

void LayerStack::add_handlers() {
    add_engine_counter("stream_bytes", offsetof(weir::Counters, stream_bytes));
    weir::host::add_report<&LayerStack::layers>(*this, "layers");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(LayerStack)
