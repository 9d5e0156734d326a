// The engine alone: cycles for each in-order TCP segment, with one subscriber to its bytes.
#include <fmt/format.h>

#include "traffic.hh"

namespace {

constexpr size_t bursts_per_round = 4096;
constexpr int rounds = 7;

/// Returns whether every byte was delivered.
bool measure(const char *name, uint32_t flows, int target) {
    uint64_t delivered = 0;
    weir::Plan plan;
    plan.on(weir::EventKind::data, [&](const weir::Event &event, weir::Control &) {
        delivered += event.chunk.bytes.size;
    });
    weir::bench::Traffic traffic(plan, flows);
    std::vector<double> costs(rounds);
    for (double &cost : costs)
        cost = traffic.time(bursts_per_round);
    weir::bench::print(name, weir::bench::median(costs), "cycles per packet", target);
    return delivered == traffic.counters().packets * weir::bench::payload_size &&
           traffic.counters().flows == flows;
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
    if (measure("1,000 flows, in cache", 1000, 150) && measure("a million flows", 1'000'000, 300))
        return 0;
    fmt::print(stderr, "bench-engine: the engine did not deliver every byte\n");
    return 1;
}
