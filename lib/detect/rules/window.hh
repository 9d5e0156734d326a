// The latest bytes of a stream or of a decoded body, in one piece.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/prefetch.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/view.hh"

namespace weir::detect::rules {

/// It moves on at fixed positions, so what it shows does not depend on the packets.
class Window {
  public:
    static constexpr size_t capacity = 20 << 10;
    /// What always stays when it moves on.
    static constexpr size_t overlap = 4 << 10;
    /// The most that a search may ask to stay. It covers the largest `distance` and `within`.
    static constexpr size_t max_retained = 160 << 10;

    explicit Window(Source source) : _source(source) {}

    uint64_t begin() const { return _begin; }
    uint64_t end() const { return _begin + _bytes.size(); }
    /// Where it begins without the bytes that were retained for some search.
    uint64_t mark() const { return _mark; }
    /// Where the mark will be once it has filled up and moved on.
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
    /// They must fit.
    void append(Bytes bytes) {
        const size_t size = _bytes.size() + bytes.size;
        if (size > _bytes.capacity())
            _bytes.reserve(size <= small ? small : _bytes.size() + room());
        _bytes.insert(_bytes.end(), bytes.begin(), bytes.end());
    }
    /// Asks for the memory that the next `count` bytes will take.
    void expect(size_t count) const {
        prefetch_lines(_bytes.data() + _bytes.size(),
                       std::min(count, _bytes.capacity() - _bytes.size()));
    }
    /// Moves on when it is full, and retains the bytes from the position `needed`.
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
    /// What has not been scanned, with the bytes that a literal may have before it.
    View take_unscanned() { return take_from(_scanned); }
    /// The same for the scan that comes only when a window moves on.
    View take_untracked() { return take_from(_tracked); }
    void scan_again() { _scanned = _tracked = _mark; }

  private:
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
