// What subscriptions cost. The plans of a comparison take turns in short rounds.
#include <malloc.h>

#include <stdexcept>

#include "../traffic.hh"

namespace {

using namespace weir;
using bench::print;
using bench::Traffic;

constexpr uint32_t flows_in_cache = 1000;
constexpr EventSet on_sending{EventKind::packet, Hook::sender};

template <typename Handler>
Subscription calling(EventSet events, Handler handler) {
    Subscription subscription;
    subscription.events = events;
    subscription.stateless = true;
    subscription.make = [handler](const Options &) { return subscriber_of(handler); };
    return subscription;
}

Subscription idle(EventSet events) {
    return calling(events, [](const Event &, Control &) {});
}

Subscription forbidden() {
    return calling({}, [](const Event &, Control &) { std::abort(); });
}

/// The median of `compare(cycles of first, cycles of second)` over the rounds.
template <typename Compare>
double side_by_side(const Plan &first, const Plan &second, size_t bursts, Compare compare) {
    std::vector<double> results;
    // Fresh engines, since where one lies in memory can move its speed.
    for (int pair = 0; pair < 9; ++pair) {
        Traffic one(first, flows_in_cache);
        Traffic other(second, flows_in_cache);
        for (int round = 0; round < 11; ++round) {
            const double cycles = one.time(bursts);
            results.push_back(compare(cycles, other.time(bursts)));
        }
    }
    return bench::median(results);
}

/// One filter on the bytes, with an action under each of its events.
Plan branches(uint32_t count) {
    Plan plan;
    Subscription filter = idle(EventKind::data);
    filter.is_filter = true;
    const NodeId parent = plan.add(plan.add(Scope{}), filter);
    for (uint32_t branch = 0; branch < count; ++branch) {
        Subscription action = forbidden();
        action.branch = branch;
        plan.add(parent, action);
    }
    return plan;
}

/// A filter on packets for each of some odd server ports, which lie on both sides of the traffic's.
Plan filters(uint32_t count, bool guarded) {
    Plan plan;
    const NodeId scope = plan.add(Scope{});
    const auto port_of = [](const Event &event) -> uint64_t {
        return event.flow->destination_port(to_server);
    };
    for (uint64_t port = 1; port < 2 * count; port += 2) {
        Subscription filter = calling(on_sending, [=](const Event &event, Control &control) {
            if (port_of(event) == port)
                control.raise(event);
        });
        filter.is_filter = true;
        if (guarded)
            filter.guard = {port_of, port, port};
        plan.add(plan.add(scope, filter), forbidden());
    }
    return plan;
}

void quiet_events() {
    const auto growth = [](double one, double many) { return many / one; };
    constexpr std::string_view unit = "times the cost with 1";
    print("1,000 quiet events of one filter",
          side_by_side(branches(1), branches(1000), 256, growth), unit, 1.1);
    print("1,000 quiet filters with guards",
          side_by_side(filters(1, true), filters(1000, true), 256, growth), unit, 1.1);
    print("1,000 quiet filters without guards",
          side_by_side(filters(1, false), filters(1000, false), 8, growth), unit, {});
}

Plan idlers(int count) {
    Plan plan;
    const NodeId scope = plan.add(Scope{});
    for (int i = 0; i < count; ++i)
        plan.add(scope, idle(EventKind::data));
    return plan;
}

void idle_subscribers() {
    constexpr std::string_view unit = "cycles per event";
    print(
        "the first idle subscriber of an event",
        side_by_side(idlers(0), idlers(1), 256, [](double none, double one) { return one - none; }),
        unit, 15);
    print("each further idle subscriber",
          side_by_side(idlers(1), idlers(17), 256,
                       [](double one, double more) { return (more - one) / 16; }),
          unit, 15);
}

/// Among 1,024 events, each flow gives up one of four and takes up one of eight.
void changing_flows() {
    constexpr uint32_t flows = 192'000;
    constexpr double bytes_in_record = 3;
    uint64_t changed = 0;
    uint64_t heard = 0;
    Plan plan;
    const NodeId scope = plan.add(Scope{});
    plan.add(scope, calling(EventKind::data, [&](const Event &event, Control &control) {
                 if (event.chunk.offset != bench::payload_size)
                     return;
                 control.subscribe(control.self() + 1 + event.flow->serial % 8);
                 control.unsubscribe(control.self() + 9 + event.flow->serial / 8 % 4);
                 ++changed;
             }));
    for (int i = 0; i < 1024; ++i) {
        Subscription subscription =
            i < 8 ? calling(EventKind::data, [&](const Event &, Control &) { ++heard; })
                  : idle(EventKind::rexmit);
        subscription.subscribed = i >= 8;
        plan.add(scope, subscription);
    }

    Traffic traffic(plan, flows);
    const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    const double before = heap();
    for (uint32_t turn = 0; turn < 2 * flows; ++turn)
        traffic.send(turn % flows, false);
    if (changed != flows || heard != flows)
        throw std::logic_error("not every flow changed its subscriptions");
    print("192,000 flows that change subscriptions", bytes_in_record + (heap() - before) / flows,
          "bytes per flow", 16);
    print("forests that they share", static_cast<double>(traffic.counters().forests), "forests",
          {});
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
    quiet_events();
    idle_subscribers();
    changing_flows();
}
