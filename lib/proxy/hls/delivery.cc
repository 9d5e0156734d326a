#include "proxy/hls/delivery.hh"

#include <algorithm>
#include <utility>

#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"

namespace weir::proxy::hls {
namespace {

/// The start of a segment is held back for at most this long, while the server sends the rest.
constexpr Time max_hold = second;

bool is_memory_short() {
    return memory::used() > memory::cap() / 2;
}

} // namespace

Delivery::Delivery(Exchange &x, const Settings &settings, SubRequests &requests, KnownSegment known)
    : _exchange(x), _settings(settings), _requests(requests), _known(std::move(known)),
      _requested_at(now()), _link(_known.rate) {}

Time Delivery::now() const {
    return _exchange.client().lane.now();
}

void Delivery::start(HttpReply &reply) {
    _queue = &_exchange.queue();
    _started_at = now();
    _exchange.set_timer(LinkWatch::sample_interval);
    if (_known.lower.empty() || !allows_transform(reply) ||
        reply.length.value_or(0) > _settings.max_segment || is_memory_short())
        return;

    if (const auto expected = progress())
        _is_held = !reply.length || is_late(*expected, *reply.length);
    set_lock();
    // The head leaves before it is known whether the body will change, so it must allow for that.
    mark_transformed(reply);
    make_private(reply);
    _phase = Phase::reading;
    _queue->keep_open();
    // The server is paused at the capacity, and resumed only at half of it.
    _queue->set_capacity(2 * _settings.max_segment);
    _exchange.want_body(Direction::reply);
}

void Delivery::add_body(Slices &bytes, bool last) {
    if (_phase != Phase::reading)
        return;
    _original.append(bytes);
    if (_original.size() > _settings.max_segment || is_memory_short())
        return stop_adapting();
    if (!last)
        return;
    // A switch may begin at once, so the queue needs these bytes now and not after the hook.
    _queue->append(std::exchange(bytes, {}));
    _phase = Phase::watching;
    _is_held = false;
    drained();
}

void Delivery::resume() {
    if (_phase == Phase::fetching_playlist && _requests.has_ended())
        on_playlist();
    else if (_phase == Phase::fetching_segment && _requests.has_ended())
        on_segment();
    else
        on_timer();
    drained();
}

void Delivery::drained() {
    consider_switch();
    set_lock();
}

void Delivery::set_lock() {
    if (_is_held)
        _queue->lock();
    else if (_is_locked)
        _queue->unlock();
    _is_locked = _is_held;
}

void Delivery::on_timer() {
    if (_is_held || _queue->empty())
        _link.skip();
    else
        _link.sample(now(), _exchange.path());
    _is_held &= now() < _started_at + max_hold;
    _exchange.set_timer(LinkWatch::sample_interval);
}

std::optional<Progress> Delivery::progress() const {
    const auto rate = _link.rate();
    if (!rate)
        return std::nullopt;
    const Path &path = _exchange.path();
    Progress progress;
    progress.sent = _queue->sent();
    progress.unacknowledged = path.in_flight + path.unsent;
    progress.portion = _queue->portion();
    progress.rate = *rate;
    progress.elapsed = now() - _requested_at;
    progress.duration = _known.duration;
    progress.buffered = std::max<Time>(0, _known.runs_dry_at - now());
    return progress;
}

void Delivery::consider_switch() {
    if (_phase != Phase::watching)
        return;
    if (_queue->empty() || _known.lower.empty())
        return stop_adapting();
    const auto state = progress();
    if (!state || !is_late(*state, _queue->sent() + _queue->size()))
        return;
    if (!_segment)
        set_segment(parse_segment(std::exchange(_original, {}).text()));
    if (!_segment)
        return stop_adapting();
    const auto plan =
        plan_switch(*_segment, *state, _known.bandwidth, _known.lower, _settings.may_drop_frames);
    if (!plan)
        return;
    _switch = *plan;
    _yanked = _queue->yank(_segment->bytes.size() - _segment->offset_of(plan->frame));
    _phase = Phase::fetching_playlist;
    _requests.get(_exchange, _known.lower[plan->rendition].target);
}

/// The playlist is fetched for each switch. That keeps a live one fresh, and has the server decide
/// each time whether this client may see it.
void Delivery::on_playlist() {
    if (_requests.has_failed())
        return stop_adapting();
    const Location location{_requests.host(), _known.lower[_switch.rendition].target};
    Playlist playlist = parse_playlist(_requests.take_body(_exchange).value_or(""), location);
    for (ListedSegment &listed : playlist.segments)
        if (listed.sequence == _known.sequence) {
            _phase = Phase::fetching_segment;
            return _requests.get(_exchange, std::move(listed.target));
        }
    abandon_switch();
}

void Delivery::on_segment() {
    if (_requests.has_failed())
        return stop_adapting();
    std::string body = _requests.take_body(_exchange).value_or("");
    const auto lower =
        body.size() <= _settings.max_segment ? parse_segment(std::move(body)) : std::nullopt;
    auto spliced =
        lower && _segment ? splice(*_segment, _switch.frame, *lower, _switch.kind) : std::nullopt;
    if (!spliced || spliced->bytes.size() >= _segment->bytes.size())
        return abandon_switch();

    const std::string_view bytes = spliced->bytes;
    _queue->append(Slices(bytes.substr(_segment->offset_of(_switch.frame))));
    _yanked.clear();
    if (!std::exchange(_has_switched, true))
        _exchange.client().lane.count(Count::switched_segments);
    _known.bandwidth = _known.lower[_switch.rendition].bandwidth;
    _known.lower.resize(_switch.rendition);
    _phase = Phase::watching;
    set_segment(std::move(spliced));
}

void Delivery::set_segment(std::optional<Segment> segment) {
    // The frames hold a second copy of the video.
    _charge.emplace(segment ? 2 * segment->bytes.size() : 0);
    _segment = std::move(segment);
}

/// The rendition does not fit, but another one may.
void Delivery::abandon_switch() {
    _queue->append(std::exchange(_yanked, {}));
    _known.lower.erase(_known.lower.begin() + static_cast<ptrdiff_t>(_switch.rendition));
    _phase = Phase::watching;
}

void Delivery::stop_adapting() {
    _phase = Phase::passing;
    _queue->append(std::exchange(_yanked, {}));
    _queue->set_capacity(0);
    _queue->close();
    _is_held = false;
    _original.clear();
    set_segment(std::nullopt);
}

void Delivery::report(Viewers &viewers, const std::string &key) {
    if (!_queue || _exchange.was_cut())
        return;
    const Path &path = _exchange.path();
    _link.finish(path);
    Time remaining = 0;
    if (const auto rate = _link.rate())
        remaining = static_cast<Time>((path.in_flight + path.unsent) * second / *rate);
    viewers.add_delivery(key, _known, now() + std::min(remaining, _known.duration), _link.rate());
}

} // namespace weir::proxy::hls
