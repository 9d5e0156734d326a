// Builds plans from lambdas.
#pragma once

#include "engine_rig.hh"

namespace weir::rig {

using Handler = std::function<void(const Event &, Control &)>;

inline Subscription calling(EventSet events, Handler handler) {
    Subscription subscription;
    subscription.events = events;
    subscription.make = [handler = std::move(handler)](const Options &) {
        return subscriber_of(handler);
    };
    return subscription;
}

/// A plan with one scope, of every flow.
struct OneScope {
    NodeId add(Subscription subscription) { return plan.add(scope, std::move(subscription)); }
    NodeId add(EventSet events, Handler handler) {
        return add(calling(events, std::move(handler)));
    }

    Plan plan;
    NodeId scope = plan.add(Scope{});
};

constexpr EventSet on_sending{EventKind::packet, Hook::sender};

} // namespace weir::rig
