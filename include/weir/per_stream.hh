// Per-stream state for a subscriber that reads nested streams.
#pragma once

#include <map>
#include <utility>

#include "weir/event.hh"
#include "weir/per_flow.hh"

namespace weir::engine {

/// One `T` for each `Event::stream` of each flow, all zero at first. The two directions of a
/// stream share it. Call `erase` at a nested stream's `end` event, and `forget` in
/// `Subscriber::forget`.
template <typename T>
class PerStream {
  public:
    explicit PerStream(uint32_t flow_capacity) : _own(flow_capacity) {}

    T &operator[](const Event &event) {
        return event.stream == own_stream ? _own[event.slot] : _nested[{event.slot, event.stream}];
    }
    /// The entry of the flow's own stream.
    T &own(uint32_t slot) { return _own[slot]; }
    const T &own(uint32_t slot) const { return _own[slot]; }
    SlotArray own_array() const { return _own.array(); }

    /// The entry of the flow's newest nested stream, or else that of its own stream.
    const T &newest(uint32_t slot) const {
        const auto after = _nested.lower_bound({slot + 1, own_stream});
        const bool has_nested = after != _nested.begin() && std::prev(after)->first.first == slot;
        return has_nested ? std::prev(after)->second : _own[slot];
    }

    void erase(const Event &event) {
        if (event.stream == own_stream)
            _own[event.slot] = {};
        else
            _nested.erase({event.slot, event.stream});
    }
    /// Calls `visit(T &)` for each of a flow's streams.
    template <typename Visitor>
    void for_each(uint32_t slot, Visitor &&visit) {
        visit(_own[slot]);
        for (auto entry = _nested.lower_bound({slot, own_stream});
             entry != _nested.end() && entry->first.first == slot; ++entry)
            visit(entry->second);
    }
    /// Erases the entries of all of a flow's streams.
    void forget(uint32_t slot) {
        _own[slot] = {};
        if (!_nested.empty())
            _nested.erase(_nested.lower_bound({slot, own_stream}),
                          _nested.lower_bound({slot + 1, own_stream}));
    }

  private:
    PerFlow<T> _own;
    std::map<std::pair<uint32_t, StreamId>, T> _nested;
};

} // namespace weir::engine
