#include "match/stream_scanner.hh"

#include <hs.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weir {
namespace {
/// What the allocator and the free list add to each stream's state.
constexpr size_t scan_overhead = 24;
} // namespace

StreamScanner::StreamScanner(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                             uint64_t memory, MatchCounters &counters, Matches &found)
    : _patterns(std::move(patterns)), _handles(flow_capacity),
      _max_scans(
          std::max<size_t>(memory / (_patterns->stream_size() + sizeof(Scan) + scan_overhead), 1)),
      _counters(counters), _found(found) {
    if (hs_alloc_scratch(_patterns->database(), &_scratch) != HS_SUCCESS)
        throw std::runtime_error("no memory for Hyperscan's scratch space");
}

StreamScanner::~StreamScanner() {
    for (const Scan &scan : _scans)
        hs_close_stream(scan.state, nullptr, nullptr, nullptr);
    hs_free_scratch(_scratch);
}

void StreamScanner::scan(const Event &event, Control &control) {
    const Chunk &chunk = event.chunk;
    uint32_t &handle = _handles[event.slot][event.direction];
    // Scanning across a hole would invent matches.
    if (handle != 0 && chunk.gap != 0)
        release(handle, false);
    if (event.kind == EventKind::close) {
        if (handle != 0)
            release(handle, !event.flow->tcp[event.direction].past_depth);
        return;
    }
    if (handle == 0 && !open(handle, chunk.offset, control))
        return;

    Scan &scan = _scans[handle - 1];
    scan.recent = true;
    _base = scan.base;
    hs_scan_stream(scan.state, chunk.bytes.text().data(), chunk.bytes.size, 0, _scratch, on_match,
                   this);
    _counters.bytes += chunk.bytes.size;
}

void StreamScanner::forget(uint32_t slot, Direction direction) {
    if (uint32_t &handle = _handles[slot][direction]; handle != 0)
        release(handle, false);
}

bool StreamScanner::open(uint32_t &handle, uint64_t base, Control &control) {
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
void StreamScanner::evict() {
    while (std::exchange(_scans[_hand].recent, false))
        _hand = (_hand + 1) % _scans.size();
    release(*_scans[_hand].owner, false);
    _hand = (_hand + 1) % _scans.size();
    ++_counters.evictions;
}

void StreamScanner::release(uint32_t &handle, bool at_true_end) {
    Scan &scan = _scans[handle - 1];
    _base = scan.base;
    // With a callback, a reset reports the matches that are anchored to the end.
    hs_reset_stream(scan.state, 0, _scratch, at_true_end ? on_match : nullptr, this);
    _free.push_back(std::exchange(handle, 0));
}

int StreamScanner::on_match(unsigned number, unsigned long long, unsigned long long end, unsigned,
                            void *self) {
    auto &scanner = *static_cast<StreamScanner *>(self);
    const PatternSet::Entry &entry = scanner._patterns->entries()[number];
    end += scanner._base;
    if (end < entry.min_offset || end > entry.max_offset ||
        (entry.only_at_start && scanner._base != 0))
        return 0;
    if (scanner._found.list.size() < Matches::max_per_chunk)
        scanner._found.list.push_back({end, number});
    else
        scanner._found.overflowed = true;
    return 0;
}

} // namespace weir
