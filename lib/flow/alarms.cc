#include "flow/alarms.hh"

namespace weir {

void Alarms::set(Alarm alarm, Time time) {
    const auto [entry, is_new] = _by_flow.try_emplace(alarm);
    if (!is_new)
        _queue.erase(entry->second);
    entry->second = _queue.emplace_hint(_queue.end(), time, alarm);
    _flows[alarm.slot].has_alarms = true;
    find_next();
}

Alarms::Alarm Alarms::pop() {
    const Alarm alarm = _queue.begin()->second;
    _queue.erase(_queue.begin());
    _by_flow.erase(alarm);
    find_next();
    return alarm;
}

} // namespace weir
