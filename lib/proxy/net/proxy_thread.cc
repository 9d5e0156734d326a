#include "proxy/net/proxy_thread.hh"

#include <fmt/format.h>

#include "proxy/core/memory.hh"

namespace weir::proxy {

constexpr Time tick_interval = 100 * millisecond;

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

PoolLane &ProxyThread::pool(const std::shared_ptr<SharedPool> &shared) {
    return _pools.try_emplace(shared.get(), lane, _dialer, shared).first->second;
}

Frontend &ProxyThread::add_frontend(FrontendSettings settings) {
    return _frontends.emplace_back(loop, lane, std::move(settings));
}

void ProxyThread::run(Time slice, bool may_block) {
    bool is_busy = loop.run_round(0);
    for (const Time end = loop.now() + slice;;
         is_busy = loop.run_round(may_block ? millisecond : 0)) {
        if (memory::used() > memory::cap() / 8 * 7 &&
            loop.now() - _memory_checked_at > millisecond) {
            _memory_checked_at = loop.now();
            Frontend::enforce_memory_cap(_frontends);
        }
        if (loop.now() >= end || (!is_busy && loop.next_deadline() > loop.now()))
            return;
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
