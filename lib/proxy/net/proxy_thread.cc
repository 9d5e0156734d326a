#include "proxy/net/proxy_thread.hh"

#include <fmt/format.h>

#include <thread>

#include "proxy/core/memory.hh"

namespace weir::proxy {

constexpr Time tick_interval = 100 * millisecond;
/// A wait that ends before the kernel's next tick makes it program a hardware timer, and undo that at
/// each wake-up. In a virtual machine that costs as much as a read.
constexpr Time round_patience = 20 * millisecond;
/// Under heavy load a small round is followed by a short sleep, as a network card delays its
/// interrupts. The next round then has more events for each wake-up, and more requests for each write.
constexpr size_t busy_events_per_millisecond = 16;
constexpr size_t small_round = 24;
constexpr std::chrono::microseconds gathering_time{150};

ProxyThread::ProxyThread(int thread, Lane::Print print)
    : lane(loop, thread, print), _tick_timer(loop, [this] { tick(); }) {}

ProxyThread::~ProxyThread() {
    _tick_timer.cancel();
    for (Frontend &frontend : _frontends)
        frontend.close();
    loop.settle();
    while (!_services.empty())
        _services.pop_back();
    for (auto &[shared, pool] : _pools)
        pool.close();
    loop.settle();
}

PoolLane &ProxyThread::pool(const std::shared_ptr<SharedPool> &shared, Network *network) {
    return _pools.try_emplace(shared.get(), lane, network ? *network : _dialer, shared)
        .first->second;
}

Frontend &ProxyThread::add_frontend(const ClientLimits &limits, size_t max_connections) {
    return _frontends.emplace_back(loop, lane, limits, max_connections);
}

void ProxyThread::run(Time slice, bool may_block) {
    size_t events = loop.run_round(0);
    for (const Time end = loop.now() + slice;;
         events = loop.run_round(may_block ? round_patience : 0)) {
        check_memory();
        if (loop.now() >= end || (events == 0 && loop.next_deadline() > loop.now()))
            return;
        if (may_block && is_under_load(events) && events < small_round)
            std::this_thread::sleep_for(gathering_time);
    }
}

/// Counts a round's events. One client that is merely quick is no load, and must not be slowed down.
bool ProxyThread::is_under_load(size_t events) {
    if (const Time passed = loop.now() - _counted_since; passed >= millisecond) {
        _is_busy = _event_count >= busy_events_per_millisecond * (passed / millisecond);
        _event_count = 0;
        _counted_since = loop.now();
    }
    _event_count += events;
    return _is_busy && loop.now() - lane.crowded_at < millisecond;
}

void ProxyThread::check_memory() {
    if (memory::used() > memory::cap() / 8 * 7 && loop.now() - _memory_checked_at > millisecond) {
        _memory_checked_at = loop.now();
        Frontend::enforce_memory_cap(_frontends);
    }
}

void ProxyThread::start() {
    post([this] {
        tick();
        for (Frontend &frontend : _frontends)
            frontend.start();
    });
}

void ProxyThread::drain() {
    post([this] {
        for (Frontend &frontend : _frontends)
            frontend.drain();
        for (const std::unique_ptr<Service> &service : _services)
            service->drain();
        _is_draining = true;
    });
}

size_t ProxyThread::connections() const {
    size_t count = 0;
    for (const Frontend &frontend : _frontends)
        count += frontend.connections();
    return count;
}

template <typename Hook>
void ProxyThread::for_each_stage(Hook hook) {
    for (Frontend &frontend : _frontends)
        for (Node &node : frontend.pipeline.nodes) {
            const auto blame = [&](std::string_view fault) {
                lane.count(Count::stage_faults);
                lane.report(fmt::format("{}: {:?}", node.name, fault));
            };
            try {
                hook(*node.stage());
            } catch (const std::exception &fault) {
                blame(fault.what());
            } catch (...) {
                blame("an exception that is no std::exception");
            }
        }
}

void ProxyThread::tick() {
    _tick_timer.set_after(tick_interval);
    for (auto &entry : _pools)
        if (PoolLane &pool = entry.second; pool.take_change())
            for_each_stage([&](StageBase &stage) { stage.members_changed(pool); });
    for_each_stage([](StageBase &stage) { stage.tick(); });
}

} // namespace weir::proxy
