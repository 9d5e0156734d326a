#include <click/config.h>
#include "legacy.hh"
#include <algorithm>
#include <cstring>
#include <set>
#include "../base/chainhead.hh"
#include "../base/eventdispatcher.hh"
#include "../base/support.hh"
CLICK_DECLS

namespace weir::host {
namespace {

std::vector<EventDispatcher *> dispatchers_of(ChainElement &chain) {
    std::vector<EventDispatcher *> dispatchers;
    for (ChainElement *stage : chain.chain())
        if (void *dispatcher = stage->cast("EventDispatcher"))
            dispatchers.push_back(static_cast<EventDispatcher *>(dispatcher));
    return dispatchers;
}

bool is_anonymous(const Element &element) {
    const std::string name = to_std(element.name());
    return name.find('@', name.rfind('/') + 1) != std::string::npos;
}

/// The filters and actions of a chain that are in its plan, in the order of their numbers.
std::vector<EventElement *> planned_elements(ChainElement &chain) {
    std::vector<EventElement *> planned;
    for (EventElement *element : elements_of<EventElement>(chain, "EventElement"))
        if (element->node() != Plan::none && &element->dispatcher()->head() == &chain.head())
            planned.push_back(element);
    std::sort(planned.begin(), planned.end(),
              [](const EventElement *a, const EventElement *b) { return a->node() < b->node(); });
    return planned;
}

} // namespace

Legacy::Legacy(ChainElement &chain, const Plan &plan, ChainElement &old_chain, const Plan &old_plan)
    : _plan(plan), _old_plan(old_plan), _nodes(plan.nodes().size()),
      _is_taken(old_plan.nodes().size()) {
    pair_dispatchers(chain, old_chain);
    pair_elements(planned_elements(chain), planned_elements(old_chain));
}

void Legacy::pair_dispatchers(ChainElement &chain, ChainElement &old_chain) {
    enum class By : uint8_t { name, scope, order };
    for (const By by : {By::name, By::scope, By::order}) {
        for (const EventDispatcher *dispatcher : dispatchers_of(chain)) {
            Inheritance &node = _nodes[dispatcher->node()];
            for (const EventDispatcher *old : dispatchers_of(old_chain)) {
                const bool has_same_scope = dispatcher->filter() == old->filter();
                if (node.predecessor != Plan::none || _is_taken[old->node()] ||
                    (by == By::name && dispatcher->name() != old->name()) ||
                    (by == By::scope && !has_same_scope))
                    continue;
                node = {old->node(), has_same_scope};
                _is_taken[old->node()] = true;
            }
        }
    }
}

void Legacy::pair_elements(const std::vector<EventElement *> &elements,
                           const std::vector<EventElement *> &old_elements) {
    std::set<std::string> names;
    for (const EventElement *element : elements)
        if (!is_anonymous(*element))
            names.insert(to_std(element->name()));
    const auto description = [](const EventElement &element) {
        return element.class_name() + ("(" + to_std(element.settings()));
    };
    Candidates candidates;
    for (EventElement *old : old_elements) {
        const std::string name = to_std(old->name());
        candidates.emplace(names.count(name) != 0 ? name : description(*old), old);
    }
    const auto key_of = [&](const EventElement &element) {
        const std::string name = to_std(element.name());
        return candidates.count(name) != 0 ? name : description(element);
    };
    // The filters that no element asks for are filed under their class alone.
    std::set<std::string> keys;
    for (const EventElement *element : elements)
        keys.insert(key_of(*element));
    Candidates leftovers;
    for (const auto &[key, old] : candidates)
        if (keys.count(key) == 0 && old->is_filter())
            leftovers.emplace(old->class_name(), old);

    // A parent comes before its children, and so has been paired when they are.
    for (EventElement *element : elements)
        if (!take_one(*element, candidates, key_of(*element)))
            take_one(*element, leftovers, element->class_name());
}

/// Takes a predecessor out of those that are filed under `key`. Returns whether one would do.
bool Legacy::take_one(EventElement &element, Candidates &candidates, const std::string &key) {
    for (auto [candidate, end] = candidates.equal_range(key); candidate != end; ++candidate) {
        if (take(element, *candidate->second)) {
            candidates.erase(candidate);
            return true;
        }
    }
    return false;
}

/// Makes `old` the element's predecessor, if it has the same place in its tree.
bool Legacy::take(EventElement &element, EventElement &old) {
    const Plan::Node &node = _plan.nodes()[element.node()];
    const Plan::Node &old_node = _old_plan.nodes()[old.node()];
    if (std::strcmp(element.class_name(), old.class_name()) != 0 ||
        _nodes[node.parent].predecessor != old_node.parent ||
        !(node.subscription.events == old_node.subscription.events) ||
        node.subscription.branch != old_node.subscription.branch)
        return false;

    _nodes[element.node()].predecessor = old.node();
    if (!keeps_provider(node.subscription, old_node.subscription))
        return true;
    if (const std::function<void()> exchange = element.inherit(old)) {
        _nodes[element.node()].keeps_state = true;
        _exchanges.emplace_back([&element, &old, exchange] {
            element.succeed(old);
            exchange();
        });
    }
    return true;
}

/// A client's state is of no use without that of its provider.
bool Legacy::keeps_provider(const Subscription &client, const Subscription &old_client) {
    if (client.provider == Subscription::no_provider ||
        old_client.provider == Subscription::no_provider)
        return client.provider == old_client.provider;
    const Subscription &provider = _plan.nodes()[client.provider].subscription;
    Inheritance &node = _nodes[client.provider];
    if (node.predecessor == Plan::none && !_is_taken[old_client.provider] && provider.can_stay &&
        provider.can_stay(_old_plan.nodes()[old_client.provider].subscription, provider)) {
        node = {old_client.provider, true};
        _is_taken[old_client.provider] = true;
    }
    return node.predecessor == old_client.provider;
}

void Legacy::exchange() const {
    for (const std::function<void()> &exchange : _exchanges)
        exchange();
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirLegacy)
