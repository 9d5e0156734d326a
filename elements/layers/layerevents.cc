#include <click/config.h>
#include "layerevents.hh"
#include <fmt/format.h>
#include "../base/eventdispatcher.hh"
#include "engine/layers/layer_filter.hh"
CLICK_DECLS

using weir::layers::LayerInfo;

int LayerEvents::configure(Vector<String> &conf, ErrorHandler *errh) {
    const std::string path = weir::host::to_std(name());
    _layer_name = weir::host::to_click(path.substr(path.rfind('/') + 1));
    Args args(conf, this, errh);
    return read_event(args).read_p("LAYER", WordArg(), _layer_name).complete();
}

int LayerEvents::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    if (parent() || root_kind() != weir::EventKind::layer)
        return errh->error("'%s' has no layers; name a dispatcher's 'layer' event",
                           event_name().c_str());
    if (layer())
        return 0;
    std::vector<std::string_view> names;
    for (const LayerInfo &known : stack()->layers)
        names.push_back(known.name);
    return errh->error("the stack has no layer '%s'; give one of these as LAYER: %s",
                       _layer_name.c_str(), fmt::to_string(fmt::join(names, ", ")).c_str());
}

const weir::layers::Stack *LayerEvents::stack() const {
    const std::string event = weir::host::to_std(event_name());
    Element *source = router()->find(weir::host::to_click(event.substr(0, event.find('.'))), this);
    auto *scope =
        static_cast<EventDispatcher *>(source ? source->cast("EventDispatcher") : nullptr);
    return scope ? scope->chain_options().stack.get() : nullptr;
}

const LayerInfo *LayerEvents::layer() const {
    if (const weir::layers::Stack *layers = stack())
        for (const LayerInfo &known : layers->layers)
            if (known.name == _layer_name.c_str())
                return &known;
    return nullptr;
}

const weir::Schema *LayerEvents::schema() const {
    if (!_schema)
        _schema = layer() ? weir::layers::schema_of(*layer()) : weir::Schema();
    return &*_schema;
}

void LayerEvents::declare(weir::Subscription &subscription) const {
    subscription.guard = weir::layers::LayerFilter::guard_for(*layer());
    subscription.stateless = true;
}

std::unique_ptr<weir::Subscriber> LayerEvents::make_subscriber(const weir::Options &options) {
    return std::make_unique<weir::layers::LayerFilter>(*layer(), *schema(), *options.layer_data,
                                                       _count.add());
}

void LayerEvents::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
    weir::host::add_report<&LayerEvents::reference>(*this, "reference");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(LayerEvents)
