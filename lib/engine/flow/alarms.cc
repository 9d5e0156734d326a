#include "engine/flow/alarms.hh"

#include <algorithm>

namespace weir::engine {

void Alarms::set(Alarm alarm, Time time) {
    if (_lead != 0 && alarm.purpose.kind != Purpose::end) {
        time = std::min(time, never) + _lead;
        _postponed.push_back({alarm, time, _lead});
    }
    const auto [entry, is_new] = _by_flow.try_emplace(alarm);
    if (!is_new)
        _queue.erase(entry->second);
    entry->second = _queue.emplace_hint(_queue.end(), time, alarm);
    _flows[alarm.slot].has_alarms = true;
    find_next();
}

std::vector<std::pair<Time, Alarms::Alarm>> Alarms::take_timers() {
    std::vector<std::pair<Time, Alarm>> timers;
    for (auto entry = _queue.begin(); entry != _queue.end();) {
        if (entry->second.purpose.kind != Purpose::timer) {
            ++entry;
            continue;
        }
        timers.emplace_back(*entry);
        _by_flow.erase(entry->second);
        entry = _queue.erase(entry);
    }
    find_next();
    return timers;
}

void Alarms::withdraw_leads() {
    _lead = 0;
    for (const auto &[alarm, time, lead] : _postponed)
        if (const auto entry = _by_flow.find(alarm);
            entry != _by_flow.end() && entry->second->first == time)
            set(alarm, time - lead);
    _postponed.clear();
}

Alarms::Alarm Alarms::pop() {
    const Alarm alarm = _queue.begin()->second;
    _queue.erase(_queue.begin());
    _by_flow.erase(alarm);
    find_next();
    return alarm;
}

} // namespace weir::engine
