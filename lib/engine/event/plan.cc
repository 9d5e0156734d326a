#include "weir/plan.hh"

#include <stdexcept>
#include <utility>

namespace weir::engine {

Plan::NodeId Plan::add(Scope scope) {
    _nodes.push_back({none, std::move(scope), {}});
    return _nodes.size() - 1;
}

Plan::NodeId Plan::add(NodeId parent, Subscription subscription) {
    if (parent >= _nodes.size() ||
        (_nodes[parent].parent != none && !_nodes[parent].subscription.is_filter))
        throw std::invalid_argument("a subscription's parent must be a scope or a filter");
    if (subscription.provider != Subscription::no_provider &&
        subscription.provider >= _nodes.size())
        throw std::invalid_argument("a subscription's provider must be added before it");
    _nodes.push_back({parent, {}, std::move(subscription)});
    return _nodes.size() - 1;
}

void Plan::on(EventSet events, std::function<void(const Event &, Control &)> handler) {
    Subscription subscription;
    subscription.events = events;
    subscription.stateless = true;
    subscription.make = [handler = std::move(handler)](const Options &) {
        return subscriber_of(handler);
    };
    add(add(Scope{}), std::move(subscription));
}

} // namespace weir::engine
