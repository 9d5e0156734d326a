// Which offsets of a stream have arrived. It owns no bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

#include "weir/namespaces.hh"

namespace weir::engine {

struct Range {
    uint64_t begin;
    uint64_t end;

    uint64_t size() const { return end - begin; }
};

/// Disjoint ranges that never touch. Adding is logarithmic, amortised over the ranges merged.
class RangeSet {
  public:
    bool empty() const { return _begin_by_end.empty(); }
    size_t count() const { return _begin_by_end.size(); }
    /// The sum of the ranges' sizes.
    uint64_t total() const { return _total; }
    Range front() const { return range_of(*_begin_by_end.begin()); }
    Range back() const { return range_of(*_begin_by_end.rbegin()); }
    Range before_back() const { return range_of(*std::next(_begin_by_end.rbegin())); }

    bool meets(Range range) const {
        const auto entry = _begin_by_end.upper_bound(range.begin);
        return entry != _begin_by_end.end() && entry->second < range.end;
    }

    /// Calls `visit(piece)` for each piece of `range` that is present, in order.
    template <typename Visitor>
    void for_each_within(Range range, Visitor &&visit) const {
        for (auto entry = _begin_by_end.upper_bound(range.begin);
             entry != _begin_by_end.end() && entry->second < range.end; ++entry)
            visit(Range{std::max(range.begin, entry->second), std::min(range.end, entry->first)});
    }

    /// The first piece of `range` that is present; empty if there is none.
    Range first_within(Range range) const {
        const auto entry = _begin_by_end.upper_bound(range.begin);
        if (entry == _begin_by_end.end() || entry->second >= range.end || range.size() == 0)
            return {};
        return {std::max(range.begin, entry->second), std::min(range.end, entry->first)};
    }

    void erase_before(uint64_t offset) {
        while (!empty() && front().end <= offset)
            pop_front();
        if (!empty() && front().begin < offset) {
            _total -= offset - front().begin;
            _begin_by_end.begin()->second = offset;
        }
    }

    void pop_front() {
        _total -= front().size();
        _begin_by_end.erase(_begin_by_end.begin());
    }
    void pop_back() {
        _total -= back().size();
        _begin_by_end.erase(std::prev(_begin_by_end.end()));
    }

    /// Calls `visit(piece, was_present)` for each piece of `added`, in order.
    template <typename Visitor>
    void add(Range added, Visitor &&visit) {
        Range merged = added;
        uint64_t at = added.begin;
        auto entry = _begin_by_end.lower_bound(added.begin);
        for (; entry != _begin_by_end.end() && entry->second <= added.end;
             entry = _begin_by_end.erase(entry)) {
            const Range old = range_of(*entry);
            if (at < old.begin)
                visit(Range{at, old.begin}, false);
            const Range shared{std::max(at, old.begin), std::min(added.end, old.end)};
            if (shared.size() != 0)
                visit(shared, true);
            at = shared.end;
            merged = {std::min(merged.begin, old.begin), std::max(merged.end, old.end)};
            _total -= old.size();
        }
        if (at < added.end)
            visit(Range{at, added.end}, false);
        _begin_by_end.emplace_hint(entry, merged.end, merged.begin);
        _total += merged.size();
    }

  private:
    static Range range_of(const std::pair<const uint64_t, uint64_t> &entry) {
        return {entry.second, entry.first};
    }

    std::map<uint64_t, uint64_t> _begin_by_end;
    uint64_t _total = 0;
};

} // namespace weir::engine
