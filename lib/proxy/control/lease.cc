#include "proxy/control/lease.hh"

namespace weir::proxy {

constexpr Time lease_retry_time = second / 2;

Lease::Lease(PoolLane &etcd, Time time_to_live, std::function<void(bool)> on_change)
    : _etcd(etcd), _time_to_live(time_to_live), _on_change(std::move(on_change)),
      _timer(etcd.lane.scheduler, [this] { step(); }) {}

void Lease::set(const std::string &key, const std::string &value) {
    if (const auto known = _values.find(key);
        _is_released || (known != _values.end() && known->second == value))
        return;
    _values[key] = value;
    _unsent.insert(key);
    if (!_fetch && _is_held != false)
        _timer.set_after(0);
}

/// Sends the one request that is most urgent.
void Lease::step() {
    const Time now = _etcd.lane.now();
    if (_id.empty() || now >= _renewal_due)
        return ask(_id.empty() ? etcd::grant(_time_to_live) : etcd::keep_alive(_id),
                   [this, now](etcd::Reply &reply) {
                       // A lease that has expired has taken its keys with it.
                       if (std::exchange(_id, reply.lease) != reply.lease)
                           for (const auto &[key, value] : _values)
                               _unsent.insert(key);
                       _renewal_due = now + _time_to_live / 3;
                   });
    if (_unsent.empty()) {
        note(true);
        return _timer.set(_renewal_due);
    }
    const etcd::Entry entry{*_unsent.begin(), _values[*_unsent.begin()], _id};
    ask(etcd::put(entry), [this, entry](etcd::Reply &) {
        if (_values[entry.key] == entry.value)
            _unsent.erase(entry.key);
    });
}

void Lease::ask(const Call &call, std::function<void(etcd::Reply &)> on_reply) {
    _fetch = std::make_unique<Fetch>(
        _etcd, call, [this, on_reply = std::move(on_reply)](Answer &answer) {
            _fetch.reset();
            std::optional<etcd::Reply> reply = etcd::parse(answer);
            if (reply) {
                on_reply(*reply);
            } else {
                _renewal_due = 0;
                note(false);
            }
            _timer.set_after(reply && !_id.empty() ? 0 : lease_retry_time);
        });
}

void Lease::note(bool is_held) {
    if (std::exchange(_is_held, is_held) != is_held && _on_change)
        _on_change(is_held);
}

void Lease::release(std::function<void()> on_end) {
    _is_released = true;
    _timer.cancel();
    _fetch.reset();
    if (_id.empty())
        return on_end();
    _fetch = std::make_unique<Fetch>(_etcd, etcd::revoke(std::exchange(_id, {})),
                                     [on_end = std::move(on_end)](Answer &) { on_end(); });
}

} // namespace weir::proxy
