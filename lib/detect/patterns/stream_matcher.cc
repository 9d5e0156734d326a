#include "detect/patterns/stream_matcher.hh"

#include <algorithm>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "base/prefetch.hh"

namespace weir::detect {
namespace {

using Match = Matches::Match;

StreamIndex stream_index(uint32_t slot, Direction direction) {
    return 2 * slot + direction;
}

/// Whether a stream that closes was read to the end that its receiver sees.
bool is_true_end(const Event &event) {
    return !event.flow->blocked && !event.flow->tcp[event.direction].past_depth;
}

/// Whether a packet's payload is about to be raised as a `datagram` or as `data`.
bool is_scanned_next(const Event &event) {
    return !event.flow->tracked ||
           TcpHeader{event.packet->transport}.seq() == event.flow->tcp[event.direction].next;
}

} // namespace

StreamMatcher::StreamMatcher(std::shared_ptr<const PatternSet> patterns, const Options &options,
                             uint64_t memory, MatchCounters &counters)
    : _flow_capacity(options.flows.capacity), _is_inline(options.flows.forwarding), _memory(memory),
      _counters(counters),
      _current(std::make_unique<StreamScanner>(std::move(patterns), _flow_capacity, _found)),
      _retired(_found), _evicted(2 * _flow_capacity) {}

void StreamMatcher::replace(std::shared_ptr<const PatternSet> patterns,
                            const PatternMapping &mapping) {
    auto scanner = std::make_unique<StreamScanner>(std::move(patterns), _flow_capacity, _found);
    for (const StreamIndex stream : _retired.streams_in_the_way())
        evict(stream);
    _retired.add(std::exchange(_current, std::move(scanner)), mapping);
}

void StreamMatcher::handle(const Event &event, Control &control) {
    _counters.bytes += event.chunk.bytes.size;
    if (event.kind == EventKind::datagram)
        scan_datagram(event, control);
    else if (event.kind != EventKind::packet)
        scan_stream(event, control);
    else if (event.packet->outer)
        scan_tunnels(event, control);
}

void StreamMatcher::expect_data(uint32_t slot, Direction direction) const {
    if (const Scan *scan = _current->find(stream_index(slot, direction))) {
        prefetch_line(&scan->progress);
        prefetch_lines(scan->state, std::min(_current->scan_size(), 2 * cache_line));
    }
}

void StreamMatcher::forget(uint32_t slot) {
    for (const Direction direction : {to_server, to_client}) {
        close_scans(stream_index(slot, direction));
        take_eviction_mark(stream_index(slot, direction));
    }
}

void StreamMatcher::scan_datagram(const Event &event, Control &control) {
    const Bytes payload = event.chunk.bytes;
    const bool is_whole = payload.size == event.packet->payload_length;
    if (!payload.empty())
        _current->scan_datagram(payload, is_whole);
    raise_matches(event, 0, control);
    if (!is_whole)
        control.report_uninspected(Anomaly::truncated_payload);
}

/// A packet that looks like a UDP tunnel may be going to a host that is not a tunnel endpoint, and
/// that host reads the whole outer payload. So scan that payload too, but leave out the patterns
/// that the scan of the inner payload will report.
void StreamMatcher::scan_tunnels(const Event &event, Control &control) {
    const Packet *outermost = nullptr;
    for (const Packet *outer = event.packet->outer; outer; outer = outer->outer)
        if (outer->key.protocol == protocol::udp && !outer->payload.empty())
            outermost = outer;
    if (!outermost)
        return;
    _current->scan_datagram(outermost->payload, true);
    _counters.bytes += outermost->payload.size;

    std::vector<Match> &list = _found.list;
    if (const Bytes inner = event.packet->payload;
        !list.empty() && !inner.empty() && is_scanned_next(event)) {
        const std::vector<Match> outer_matches = std::exchange(list, {});
        _current->scan_datagram(inner, true);
        std::set<uint32_t> in_inner;
        for (const Match &match : std::exchange(list, {}))
            in_inner.insert(match.number);
        std::copy_if(outer_matches.begin(), outer_matches.end(), std::back_inserter(list),
                     [&](const Match &match) { return in_inner.count(match.number) == 0; });
    }
    raise_matches(event, 0, control);
}

void StreamMatcher::scan_stream(const Event &event, Control &control) {
    const StreamIndex stream = stream_index(event.slot, event.direction);
    // Scanning across a hole would invent matches.
    if (event.chunk.gap != 0)
        close_scans(stream);
    Scan *current = _current->find(stream);
    if (!current && !(current = start_scan(event, control)))
        return;

    note_chunk(current->progress, event);
    const uint64_t forwarded = current->progress.forwarded;
    const auto advance = [&](StreamScanner &scanner, Scan &scan) {
        if (event.kind == EventKind::close)
            scanner.close(scan, is_true_end(event));
        else
            scanner.scan(scan, event.chunk.bytes);
    };
    advance(*_current, *current);
    if (!_retired.empty())
        _retired.follow(stream, event.chunk.offset, current->base, advance);
    if (!_found.list.empty() || _found.overflowed)
        raise_matches(event, forwarded, control);
}

/// Opens the stream's scan in the set that is in force. Returns null if there is nothing to scan.
Scan *StreamMatcher::start_scan(const Event &event, Control &control) {
    const StreamIndex stream = stream_index(event.slot, event.direction);
    const bool closes = event.kind == EventKind::close;
    // A match may have begun in the bytes whose state was evicted. When the stream closes, there
    // are no bytes left to block, so the eviction is only reported.
    if (take_eviction_mark(stream)) {
        if (closes)
            control.report(Anomaly::state_evicted);
        else
            control.report_uninspected(Anomaly::state_evicted);
    }
    Scan *before_reload = _retired.newest_scan(stream);
    if (closes && !before_reload)
        return nullptr;

    StreamProgress progress = before_reload ? std::move(before_reload->progress) : StreamProgress{};
    make_room();
    Scan *scan = _current->open(stream, event.chunk.offset - progress.tail.size());
    if (!scan) {
        close_scans(stream);
        control.report_uninspected(Anomaly::match_limit);
        return nullptr;
    }
    scan->progress = std::move(progress);
    if (!scan->progress.tail.empty())
        replay_tail(*scan);
    return scan;
}

/// Lets a new scan find the matches that begin in the stream's tail and end in later bytes.
void StreamMatcher::replay_tail(Scan &scan) {
    const std::string &tail = scan.progress.tail;
    _current->scan(scan, {reinterpret_cast<const uint8_t *>(tail.data()), tail.size()});
    // Hyperscan will not report a single-match pattern again, so such a match must not be lost.
    const auto is_past = [&](const Match &match) {
        return !_current->patterns().entries()[match.number].is_single_match;
    };
    std::vector<Match> &list = _found.list;
    list.erase(std::remove_if(list.begin(), list.end(), is_past), list.end());
}

void StreamMatcher::note_chunk(StreamProgress &progress, const Event &event) const {
    const uint64_t packet = event.flow->packets[to_server] + event.flow->packets[to_client];
    const bool ends_flow = event.kind == EventKind::close && !event.packet;
    if (std::exchange(progress.packet, packet) != packet || ends_flow)
        progress.forwarded = event.chunk.offset;
    if (!_is_inline)
        return;

    std::string_view latest = event.chunk.bytes.text();
    latest.remove_prefix(latest.size() - std::min(latest.size(), tail_size));
    std::string &tail = progress.tail;
    tail.reserve(tail_size);
    tail.erase(0, tail.size() - std::min(tail.size(), tail_size - latest.size()));
    tail += latest;
}

/// Evicts quiet streams until one more scan fits.
void StreamMatcher::make_room() {
    const size_t tail = _is_inline ? tail_size : 0;
    const auto needed = [&] {
        const uint64_t bytes = (_current->open_scans() + 1) * (_current->scan_size() + tail);
        return _retired.empty() ? bytes : bytes + _retired.memory() + _retired.open_scans() * tail;
    };
    while (needed() > _memory && _current->open_scans() != 0)
        evict(_current->quiet_stream());
}

void StreamMatcher::evict(StreamIndex stream) {
    close_scans(stream);
    _evicted[stream] = true;
    ++_eviction_marks;
    ++_counters.evictions;
}

bool StreamMatcher::take_eviction_mark(StreamIndex stream) {
    // Checking the count first avoids a cache miss in the usual case, when no stream is marked.
    if (_eviction_marks == 0 || !std::exchange(_evicted[stream], false))
        return false;
    --_eviction_marks;
    return true;
}

void StreamMatcher::close_scans(StreamIndex stream) {
    if (Scan *scan = _current->find(stream))
        _current->close(*scan, false);
    if (!_retired.empty())
        _retired.close(stream);
}

/// Matches that end at or before the offset `forwarded` lie in bytes that no verdict can stop.
void StreamMatcher::raise_matches(const Event &cause, uint64_t forwarded, Control &control) {
    // Hyperscan promises no order.
    std::sort(_found.list.begin(), _found.list.end(), [](const Match &a, const Match &b) {
        return std::tie(a.end, a.number) < std::tie(b.end, b.number);
    });
    Event event = cause;
    bool has_late_match = false;
    for (const Match &match : _found.list) {
        const bool is_late = forwarded != 0 && match.end <= forwarded;
        has_late_match |= is_late;
        event.signature = &_current->patterns().entries()[match.number].signature;
        event.match_end = match.end;
        event.detail = cause.detail;
        if (is_late) {
            auto &evidence = control.arena().make<Evidence>();
            evidence.is_late = true;
            event.detail = &evidence;
        }
        control.raise(event);
    }
    // The alert of a late match says that its bytes were forwarded. This anomaly says whether the
    // rest of the flow is blocked.
    if (has_late_match && _is_inline && cause.packet)
        control.report(Anomaly::late_match);
    _counters.matches += _found.list.size();
    _found.list.clear();
    if (std::exchange(_found.overflowed, false)) {
        ++_counters.limited;
        control.report_uninspected(Anomaly::match_limit);
    }
}

} // namespace weir::detect
