#include "tcp/backlog.hh"

namespace weir {
namespace {

/// Its list node, its handle and its alarm.
constexpr uint64_t backlog_cost = sizeof(Backlog) + 3 * Backlog::node_cost;
} // namespace

void Backlogs::open(TcpEnd &end, uint64_t owner) {
    if (_free_handles.empty()) {
        _by_handle.emplace_back();
        _free_handles.push_back(_by_handle.size());
    }
    end.held = _free_handles.back();
    _free_handles.pop_back();
    _by_handle[end.held - 1] = _oldest_first.emplace(_oldest_first.end());
    of(end).owner = owner;
}

void Backlogs::close(TcpEnd &end) {
    _memory -= of(end).charged;
    _oldest_first.erase(_by_handle[end.held - 1]);
    _free_handles.push_back(end.held);
    end.held = 0;
}

void Backlogs::recharge(Backlog &backlog) {
    _memory -= backlog.charged;
    backlog.charged = backlog_cost + backlog.memory();
    _memory += backlog.charged;
}

} // namespace weir
