// How a FlowClassifier keeps its flows when the graph changes, through a handler or a hot-swap.
#include <click/config.h>
#include <algorithm>
#include "../base/eventdispatcher.hh"
#include "../base/eventelement.hh"
#include "../base/hotswap.hh"
#include "../base/support.hh"
#include "engine/flow/lost_flows.hh"
#include "flowclassifier.hh"
CLICK_DECLS

/// The chain whose flows this one will keep in a hot-swap: that with the same name or, if the old
/// graph has none, with the same place among the classifiers. Null if its engines would not do.
FlowClassifier *FlowClassifier::find_predecessor(uint32_t engines) {
    const Element *any_old = weir::host::chain_of_other_graph(*this);
    if (!any_old)
        return nullptr;
    const auto own = weir::host::elements_of<FlowClassifier>(*this, "FlowClassifier");
    const auto olds = weir::host::elements_of<FlowClassifier>(*any_old, "FlowClassifier");
    const auto named_like = [](const Element *model, const std::vector<FlowClassifier *> &chains) {
        const auto same = std::find_if(chains.begin(), chains.end(), [&](const Element *chain) {
            return chain->name() == model->name() && chain->name().find_left('@') < 0;
        });
        return same == chains.end() ? nullptr : *same;
    };
    FlowClassifier *old = named_like(this, olds);
    const size_t place = std::find(own.begin(), own.end(), this) - own.begin();
    if (!old && own.size() == olds.size() && !named_like(olds[place], own))
        old = olds[place];
    const bool fits = old && old->_has_flows && old->_threads.all().size() == engines &&
                      !old->_settings.upstream == !_settings.upstream &&
                      old->_threads.all().front()->engine().can_revise(engine_options(0, engines));
    return fits ? old : nullptr;
}

bool FlowClassifier::holds_ends() const {
    return std::any_of(listeners().begin(), listeners().end(),
                       std::mem_fn(&ChainListener::holds_ends));
}

/// From now on, this element ends the flows in its engines.
void FlowClassifier::take_charge() {
    _has_flows = true;
    for (const auto &thread : _threads.all())
        holds_ends() ? thread->engine().hold_ends() : thread->engine().stop_holding_ends();
}

void FlowClassifier::revise(const Element &changed) {
    make_plan();
    std::vector<weir::Inheritance> inheritance(_plan.nodes().size());
    std::vector<bool> kept(_plan.nodes().size());
    const auto *element = dynamic_cast<const EventElement *>(&changed);
    const auto *dispatcher = dynamic_cast<const EventDispatcher *>(&changed);
    const weir::NodeId renewed = element      ? element->node()
                                 : dispatcher ? dispatcher->node()
                                              : weir::Plan::none;
    for (weir::NodeId node = 0; node < _element_nodes; ++node) {
        kept[node] = node != renewed;
        inheritance[node] = {node, kept[node]};
    }
    const auto &threads = _threads.all();
    for (uint32_t i = 0; i < threads.size(); ++i) {
        weir::Engine &engine = threads[i]->engine();
        engine.revise(*engine.prepare(engine_options(i, threads.size()), _plan, kept), inheritance);
    }
}

// In a hot-swap, a chain inherits the lost flows of the old chain with the same name. If both
// graphs have only one chain, their names need not match.
std::shared_ptr<weir::LostFlows> FlowClassifier::lost_flows_for(const weir::Options &totals) {
    static weir::host::HotswapRegistry<weir::LostFlows> registry;
    const bool is_alone = weir::host::elements_of<Element>(*this, "FlowClassifier").size() == 1;
    const std::string mode = totals.flows.forwarding ? "inline " : "passive ";
    return registry.get(mode + (is_alone ? "" : name().c_str()),
                        [&] { return weir::LostFlows(totals); });
}

Element *FlowClassifier::hotswap_element() const {
    return weir::host::chain_of_other_graph(*this);
}

// The old graph has stopped and the new one has not started, so no packet comes in between.
void FlowClassifier::take_state(Element *any_old, ErrorHandler *) {
    const auto own = weir::host::elements_of<FlowClassifier>(*this, "FlowClassifier");
    for (auto *old : weir::host::elements_of<FlowClassifier>(*any_old, "FlowClassifier")) {
        const bool has_heir = std::any_of(own.begin(), own.end(), [&](const FlowClassifier *chain) {
            return chain->_swap && chain->_swap->old == old;
        });
        // Flows that are about to end leave their blocks to the new graph.
        if (old->_has_flows && !has_heir)
            for (const auto &thread : old->_threads.all())
                thread->engine().hand_over();
    }
    if (!_swap)
        return;
    FlowClassifier &old = *_swap->old;
    weir::host::register_chain(*this);
    old._reloader.stop();
    old.conclude();
    weir::host::with_engines_still([&] {
        for (size_t i = 0; i < _threads.all().size(); ++i)
            _threads.all()[i]->engine().revise(*_swap->revisions[i], _swap->legacy.inheritance());
        _swap->legacy.exchange();
        old._has_flows = false;
        take_charge();
        _swap.reset();
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirClassifierRevision)
