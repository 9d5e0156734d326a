#include "detect/patterns/stream_scanner.hh"

#include <hs.h>

#include <stdexcept>
#include <utility>

namespace weir::detect {
namespace {

/// What the allocator and the free list add to each stream's state.
constexpr size_t scan_overhead = 24;

void free_state(hs_stream *&state) {
    if (state)
        hs_close_stream(std::exchange(state, nullptr), nullptr, nullptr, nullptr);
}

} // namespace

StreamScanner::StreamScanner(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                             Matches &found)
    : _patterns(std::move(patterns)),
      _scan_size(_patterns->stream_size() + sizeof(Scan) + scan_overhead),
      _handles(2 * flow_capacity), _found(found) {
    hs_scratch *scratch = nullptr;
    if (hs_alloc_scratch(_patterns->database(), &scratch) == HS_SUCCESS)
        _scratch.reset(scratch, hs_free_scratch);
    if (!_scratch || hs_open_stream(_patterns->database(), 0, &_spare) != HS_SUCCESS)
        throw std::runtime_error("no memory for Hyperscan's scratch space");
}

StreamScanner::~StreamScanner() {
    for (Scan &scan : _scans)
        free_state(scan.state);
    free_state(_spare);
}

Scan *StreamScanner::open(StreamIndex stream, uint64_t base) {
    if (_free.empty()) {
        hs_stream *state = nullptr;
        if (hs_open_stream(_patterns->database(), 0, &state) != HS_SUCCESS)
            return nullptr;
        _scans.emplace_back().state = state;
        _free.push_back(_scans.size());
    }
    _handles[stream] = _free.back();
    _free.pop_back();
    Scan *scan = find(stream);
    scan->base = base;
    scan->stream = stream;
    scan->is_open = true;
    return scan;
}

void StreamScanner::scan(Scan &scan, Bytes bytes) {
    scan.recent = true;
    _base = scan.base;
    hs_scan_stream(scan.state, bytes.text().data(), bytes.size, 0, _scratch.get(), on_match, this);
}

// Given a callback, a reset reports the matches that are anchored to the end.
void StreamScanner::close(Scan &scan, bool at_end) {
    _base = scan.base;
    hs_reset_stream(scan.state, 0, _scratch.get(), at_end ? on_match : nullptr, this);
    if (_retired)
        free_state(scan.state);
    scan.is_open = false;
    _free.push_back(std::exchange(_handles[scan.stream], 0));
}

void StreamScanner::scan_datagram(Bytes bytes, bool is_whole) {
    _base = 0;
    hs_scan_stream(_spare, bytes.text().data(), bytes.size, 0, _scratch.get(), on_match, this);
    hs_reset_stream(_spare, 0, _scratch.get(), is_whole ? on_match : nullptr, this);
}

void StreamScanner::retire() {
    _retired = true;
    for (const uint32_t handle : _free)
        free_state(_scans[handle - 1].state);
}

// The clock algorithm: the hand clears each mark, and stops at the first scan that has none.
StreamIndex StreamScanner::quiet_stream() {
    for (;;) {
        Scan &scan = _scans[_hand];
        _hand = (_hand + 1) % _scans.size();
        if (scan.is_open && !std::exchange(scan.recent, false))
            return scan.stream;
    }
}

std::vector<StreamIndex> StreamScanner::streams() const {
    std::vector<StreamIndex> all;
    for (const Scan &scan : _scans)
        if (scan.is_open)
            all.push_back(scan.stream);
    return all;
}

int StreamScanner::on_match(unsigned expression, unsigned long long, unsigned long long end,
                            unsigned, void *self) {
    auto &scanner = *static_cast<StreamScanner *>(self);
    end += scanner._base;
    const std::optional<uint32_t> number =
        scanner._patterns->confirm(expression, end, scanner._base == 0);
    if (!number)
        return 0;
    if (scanner._found.list.size() < Matches::max_per_chunk)
        scanner._found.list.push_back({end, *number});
    else
        scanner._found.overflowed = true;
    return 0;
}

} // namespace weir::detect
