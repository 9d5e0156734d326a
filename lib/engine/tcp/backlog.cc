#include "engine/tcp/backlog.hh"

#include <utility>

namespace weir::engine {
namespace {

/// The fixed memory of a backlog, including its list node, its handle and its alarm.
constexpr uint64_t backlog_cost = sizeof(Backlog) + 3 * Backlog::node_cost;
} // namespace

void Backlogs::open(TcpEnd &end, uint64_t owner) {
    if (_free_handles.empty()) {
        _by_handle.emplace_back();
        _free_handles.push_back(_by_handle.size());
    }
    end.held = _free_handles.back();
    _free_handles.pop_back();
    const uint8_t kind = !end.ack_seen ? 0 : end.offset == 0 ? 1 : 2;
    std::list<Backlog> &queue = _kinds[kind].oldest_first;
    _by_handle[end.held - 1] = queue.emplace(queue.end());
    of(end).owner = owner;
    of(end).kind = kind;
}

void Backlogs::close(TcpEnd &end) {
    Kind &kind = _kinds[of(end).kind];
    _memory -= of(end).charged;
    kind.memory -= of(end).charged;
    kind.oldest_first.erase(_by_handle[end.held - 1]);
    _free_handles.push_back(end.held);
    end.held = 0;
}

void Backlogs::recharge(Backlog &backlog) {
    const uint64_t before = std::exchange(backlog.charged, backlog_cost + backlog.memory());
    _memory += backlog.charged - before;
    _kinds[backlog.kind].memory += backlog.charged - before;
}

const Backlog &Backlogs::victim() const {
    const auto is_smaller = [](const Kind &a, const Kind &b) { return a.memory < b.memory; };
    return std::max_element(_kinds.begin(), _kinds.end(), is_smaller)->oldest_first.front();
}

} // namespace weir::engine
