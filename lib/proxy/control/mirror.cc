#include "proxy/control/mirror.hh"

namespace weir::proxy {

/// A watch that has broken without a sign looks like a quiet one, so each is replaced after this long.
constexpr Time watch_time = 20 * second;
constexpr Time mirror_retry_time = second / 2;

Mirror::Mirror(PoolLane &etcd, std::function<void()> on_change)
    : _etcd(etcd), _on_change(std::move(on_change)),
      _timer(etcd.lane.scheduler, [this] { read_all(); }) {
    _timer.set_after(0);
}

Mirror::Keys Mirror::below(std::string_view prefix) const {
    Keys found;
    for (auto entry = _keys.lower_bound(prefix);
         entry != _keys.end() && entry->first.compare(0, prefix.size(), prefix) == 0; ++entry)
        found.emplace_hint(found.end(), entry->first.substr(prefix.size()), entry->second);
    return found;
}

void Mirror::read_all() {
    _fetch = std::make_unique<Fetch>(
        _etcd, etcd::range(etcd::config_prefix, etcd::followed_end), [this](Answer &answer) {
            std::optional<etcd::Reply> reply = etcd::parse(answer);
            if (reply) {
                _keys.clear();
                for (etcd::Entry &entry : reply->entries)
                    _keys.emplace(std::move(entry.key), std::move(entry.value));
                watch_from(reply->revision + 1);
            } else {
                _timer.set_after(mirror_retry_time);
            }
            set_connected(reply.has_value());
        });
}

void Mirror::watch_from(int64_t revision) {
    Call call = etcd::watch(etcd::config_prefix, etcd::followed_end, revision);
    call.timeout = watch_time;
    _searched = 0;
    _fetch = std::make_unique<Fetch>(_etcd, call,
                                     [this](Answer &) { _timer.set_after(mirror_retry_time / 5); });
    _fetch->stream([this](Answer &answer) { take_changes(answer.body); });
}

void Mirror::take_changes(std::string &lines) {
    size_t start = 0;
    for (size_t end = 0; (end = lines.find('\n', std::max(start, _searched))) != std::string::npos;
         start = end + 1) {
        std::optional<etcd::Reply> reply =
            etcd::parse(std::string_view(lines).substr(start, end - start));
        if (!reply || reply->is_cancelled)
            return _timer.set_after(mirror_retry_time / 5);
        for (etcd::Entry &entry : reply->entries)
            if (entry.is_deleted)
                _keys.erase(entry.key);
            else
                _keys[entry.key] = std::move(entry.value);
    }
    _searched = lines.erase(0, start).size();
    if (start != 0)
        _on_change();
}

void Mirror::set_connected(bool is_connected) {
    _is_connected = is_connected;
    if (std::exchange(_is_lost, !is_connected) != !is_connected)
        _etcd.lane.report(_etcd.name() + (is_connected ? ": etcd answers again"
                                          : _keys.empty()
                                              ? ": no etcd answers; trying again"
                                              : ": etcd does not answer; the last view holds"));
    _on_change();
}

} // namespace weir::proxy
