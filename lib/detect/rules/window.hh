// The latest bytes of a stream or of a decoded body, in one piece.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/prefetch.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/view.hh"

namespace weir::detect::rules {

/// A sliding window. It slides at fixed stream positions, so what it holds does not depend on how
/// the stream was segmented.
class Window {
  public:
    static constexpr size_t capacity = 20 << 10;
    /// How many bytes always stay when the window slides.
    static constexpr size_t overlap = 4 << 10;
    /// The most bytes that a search may ask the window to retain. This covers the largest
    /// `distance` and `within`.
    static constexpr size_t max_retained = 160 << 10;

    explicit Window(Source source) : _source(source) {}

    uint64_t begin() const { return _begin; }
    uint64_t end() const { return _begin + _bytes.size(); }
    /// Where the window begins, not counting older bytes that were retained for some search.
    uint64_t mark() const { return _mark; }
    /// Where the mark will be after the window has filled up and slid.
    uint64_t next_mark() const { return _mark + capacity - overlap; }
    size_t room() const { return _mark + capacity - end(); }
    bool has_moved() const { return _has_moved; }
    bool ends_line() const { return _bytes.empty() || _bytes.back() == '\n'; }
    Source source() const { return _source; }
    size_t footprint() const { return _bytes.capacity(); }

    void restart(uint64_t position) {
        keep_last(0);
        _begin = _mark = _scanned = _tracked = position;
    }
    /// The bytes must fit in `room()`.
    void append(Bytes bytes) {
        const size_t size = _bytes.size() + bytes.size;
        if (size > _bytes.capacity())
            _bytes.reserve(size <= tiny ? tiny : size <= small ? small : _bytes.size() + room());
        _bytes.insert(_bytes.end(), bytes.begin(), bytes.end());
    }
    /// Prefetches the memory to which the next `count` bytes will be written.
    void prefetch_tail(size_t count) const {
        prefetch_lines(_bytes.data() + _bytes.size(),
                       std::min(count, _bytes.capacity() - _bytes.size()));
    }
    /// Slides the full window, but retains the bytes from the position `needed` on.
    void slide(uint64_t needed) {
        _mark = next_mark();
        const uint64_t begin = std::clamp(needed, _begin, _mark);
        _bytes.erase(_bytes.begin(), _bytes.begin() + static_cast<ptrdiff_t>(begin - _begin));
        _begin = begin;
        _has_moved = true;
    }
    void keep_last(size_t count) {
        count = std::min(count, _bytes.size());
        _begin = _mark = end() - count;
        _has_moved = false;
        if (count < small && _bytes.capacity() > small)
            _bytes = std::vector<uint8_t>(_bytes.end() - count, _bytes.end());
        else
            _bytes.erase(_bytes.begin(), _bytes.end() - count);
    }

    /// The buffer that starts at the position `origin`.
    View view(uint64_t origin, Edge edge) const {
        const uint64_t at = std::max(origin, _begin);
        const Bytes all{_bytes.data(), _bytes.size()};
        return {all.after(at - _begin), at, at - origin, edge, _source};
    }
    /// Returns the bytes that have not been scanned, and marks them as scanned. The view starts
    /// early enough to hold a literal that began in the previous bytes.
    View take_unscanned() { return take_from(_scanned); }
    /// Like `take_unscanned`, but for the scan for late triggers, which runs only when a window
    /// slides.
    View take_for_late_triggers() { return take_from(_tracked); }
    void scan_again() { _scanned = _tracked = _mark; }

  private:
    /// Most messages fit one of these sizes. A longer one gets the window's whole capacity.
    static constexpr size_t tiny = 1 << 10;
    static constexpr size_t small = 2 << 10;

    View take_from(uint64_t &position) const {
        const uint64_t from = std::exchange(position, end());
        if (from == end())
            return {};
        return view(from - std::min<uint64_t>(from, max_literal_size - 1), Edge::open);
    }

    std::vector<uint8_t> _bytes;
    uint64_t _begin = 0;
    uint64_t _mark = 0;
    uint64_t _scanned = 0;
    uint64_t _tracked = 0;
    Source _source;
    bool _has_moved = false;
};

} // namespace weir::detect::rules
