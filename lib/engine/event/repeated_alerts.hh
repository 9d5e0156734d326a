// Keeps an alert from being raised twice when a flow's streams are delivered again from an earlier
// start (see `Subscriber::restart`).
#pragma once

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "engine/flow/flow_record.hh"

namespace weir::engine {

class RepeatedAlerts {
  public:
    /// Notes a filter's alert on stream data, and returns whether it was raised before a restart.
    bool is_repeat(const Flow &flow, Slot slot, NodeId filter, const Event &alert) {
        const auto may_restart = [](const TcpEnd &end) { return end.retained && !end.saw_start; };
        if (!flow.tracked || std::none_of(flow.tcp.begin(), flow.tcp.end(), may_restart))
            return false;
        std::vector<Alert> &alerts = _by_slot[slot];
        const Name name{filter, alert.direction, alert.signature->gid, alert.signature->id};
        for (Alert &earlier : alerts)
            if (earlier.is_expected && earlier.name == name) {
                earlier.is_expected = false;
                return true;
            }
        if (alerts.size() < max_alerts)
            alerts.push_back({name, false});
        return false;
    }
    /// Each alert that the flow has had will come once more.
    void restart(Slot slot) {
        if (const auto found = _by_slot.find(slot); found != _by_slot.end())
            for (Alert &alert : found->second)
                alert.is_expected = true;
    }
    void forget(Slot slot) {
        if (!_by_slot.empty())
            _by_slot.erase(slot);
    }
    /// For a change of plan: `successor_of(NodeId)` gives each filter's new number.
    template <typename Successor>
    void renumber(Successor successor_of) {
        for (auto &[slot, alerts] : _by_slot)
            for (Alert &alert : alerts)
                std::get<0>(alert.name) = successor_of(std::get<0>(alert.name));
    }

  private:
    /// The most alerts that are remembered for one flow. Further ones may be raised twice.
    static constexpr size_t max_alerts = 64;

    using Name = std::tuple<NodeId, Direction, uint32_t, uint32_t>;
    struct Alert {
        Name name;
        bool is_expected;
    };

    std::unordered_map<Slot, std::vector<Alert>> _by_slot;
};

} // namespace weir::engine
