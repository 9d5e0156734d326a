#include <click/config.h>
#include "chainplan.hh"
#include <unordered_map>
#include "../base/eventelement.hh"
#include "../base/support.hh"
#include "../base/eventdispatcher.hh"
CLICK_DECLS

namespace weir::host {

Plan plan_of(const std::vector<ChainElement *> &chain) {
    Plan plan;
    std::unordered_map<const Element *, Plan::NodeId> level;
    for (ChainElement *stage : chain)
        if (auto *dispatcher = static_cast<EventDispatcher *>(stage->cast("EventDispatcher")))
            dispatcher->place(level[dispatcher] = plan.add(dispatcher->scope()));

    // One level of the trees at a time, so that a parent is there first and siblings keep their order.
    const std::vector<EventElement *> subscribers =
        elements_of<EventElement>(*chain.front(), "EventElement");
    while (!level.empty()) {
        decltype(level) next_level;
        for (EventElement *element : subscribers) {
            const Element *source = element->parent();
            const auto parent = level.find(source ? source : element->dispatcher());
            if (parent == level.end() || !element->is_enabled())
                continue;
            element->place(element->join(plan, parent->second));
            next_level[element] = element->node();
        }
        level = std::move(next_level);
    }
    return plan;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirChainPlan)
