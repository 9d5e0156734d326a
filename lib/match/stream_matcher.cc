#include "match/stream_matcher.hh"

#include <hs.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace weir {
namespace {
/// What the allocator and the free list add to each stream's state.
constexpr size_t scan_overhead = 24;
} // namespace

StreamMatcher::StreamMatcher(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                             uint64_t memory, MatchCounters &counters)
    : _patterns(std::move(patterns)), _handles(flow_capacity),
      _max_scans(
          std::max<size_t>(memory / (_patterns->stream_size() + sizeof(Scan) + scan_overhead), 1)),
      _counters(counters) {
    if (hs_alloc_scratch(_patterns->database(), &_scratch) != HS_SUCCESS)
        throw std::runtime_error("no memory for Hyperscan's scratch space");
}

StreamMatcher::~StreamMatcher() {
    for (const Scan &scan : _scans)
        hs_close_stream(scan.state, nullptr, nullptr, nullptr);
    hs_free_scratch(_scratch);
}

void StreamMatcher::handle(const Event &event, Control &control) {
    if (event.kind == EventKind::data)
        scan(event, control);
    else
        close(event);
    if (!_matches.empty())
        raise_matches(event, control);
}

void StreamMatcher::forget(uint32_t slot) {
    for (uint32_t &handle : _handles[slot])
        if (handle != 0)
            release(handle, false);
}

void StreamMatcher::scan(const Event &event, Control &control) {
    const Chunk &chunk = event.chunk;
    uint32_t &handle = _handles[event.slot][event.direction];
    // Scanning across a hole would invent matches.
    if (handle != 0 && chunk.gap != 0)
        release(handle, false);
    if (handle == 0 && !open(handle, chunk.offset, control))
        return;

    Scan &scan = _scans[handle - 1];
    scan.recent = true;
    _base = scan.base;
    hs_scan_stream(scan.state, chunk.bytes.text().data(), chunk.bytes.size, 0, _scratch, on_match,
                   this);
    _counters.bytes += chunk.bytes.size;
}

void StreamMatcher::close(const Event &event) {
    uint32_t &handle = _handles[event.slot][event.direction];
    if (handle != 0)
        release(handle, event.chunk.gap == 0 && !event.flow->tcp[event.direction].past_depth);
}

bool StreamMatcher::open(uint32_t &handle, uint64_t base, Control &control) {
    if (_free.empty()) {
        Scan fresh;
        if (_scans.size() < _max_scans &&
            hs_open_stream(_patterns->database(), 0, &fresh.state) == HS_SUCCESS) {
            _scans.push_back(fresh);
            _free.push_back(_scans.size());
        } else {
            control.report(Anomaly::match_limit);
            if (_scans.empty())
                return false;
            evict();
        }
    }
    handle = _free.back();
    _free.pop_back();
    _scans[handle - 1].base = base;
    _scans[handle - 1].owner = &handle;
    return true;
}

/// Frees the state of a stream that has been quiet. It is scanned afresh from its next chunk.
void StreamMatcher::evict() {
    while (std::exchange(_scans[_hand].recent, false))
        _hand = (_hand + 1) % _scans.size();
    release(*_scans[_hand].owner, false);
    _hand = (_hand + 1) % _scans.size();
    ++_counters.evictions;
}

void StreamMatcher::release(uint32_t &handle, bool at_true_end) {
    Scan &scan = _scans[handle - 1];
    _base = scan.base;
    // With a callback, a reset reports the matches that are anchored to the end.
    hs_reset_stream(scan.state, 0, _scratch, at_true_end ? on_match : nullptr, this);
    _free.push_back(std::exchange(handle, 0));
}

int StreamMatcher::on_match(unsigned number, unsigned long long, unsigned long long end, unsigned,
                            void *self) {
    auto &matcher = *static_cast<StreamMatcher *>(self);
    const PatternSet::Entry &entry = matcher._patterns->entries()[number];
    end += matcher._base;
    if (end < entry.min_offset || end > entry.max_offset ||
        (entry.only_at_start && matcher._base != 0))
        return 0;
    if (matcher._matches.size() < max_matches_per_chunk)
        matcher._matches.push_back({end, number});
    else
        matcher._overflowed = true;
    return 0;
}

void StreamMatcher::raise_matches(const Event &cause, Control &control) {
    // Hyperscan promises no order.
    std::sort(_matches.begin(), _matches.end(), [](const Match &a, const Match &b) {
        return std::tie(a.end, a.number) < std::tie(b.end, b.number);
    });
    Event event = cause;
    for (const Match &match : _matches) {
        event.signature = &_patterns->entries()[match.number].signature;
        event.match_end = match.end;
        control.raise(event);
    }
    _counters.matches += _matches.size();
    _matches.clear();
    if (std::exchange(_overflowed, false)) {
        ++_counters.limited;
        control.report(Anomaly::match_limit);
    }
}

} // namespace weir
