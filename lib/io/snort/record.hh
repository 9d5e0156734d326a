// What the link remembers of each flow, and of each packet in flight.
#pragma once

#include <vector>

#include "io/snort/framing.hh"
#include "io/snort/link_types.hh"
#include "io/snort/verdict_cache.hh"
#include "weir/per_flow.hh"

namespace weir::io::snort {

/// Kept beside the flow table, under the same slot.
struct FlowState {
    FlowId id;
    uint32_t number; ///< what Snort knows it by; 0 in a slot that was never used
    uint8_t lane;
    bool keyed;
    /// The lane's epoch when Snort was shown the flow's SYN. A Snort that missed the SYN may keep
    /// no state for the connection, so its verdicts hold for single packets only.
    uint32_t opened_in;
    uint64_t bytes;
    VerdictCache cache;
};

struct Record {
    enum class Stage : uint8_t {
        waiting, ///< for room in Snort
        inside,
        judged, ///< waits for the packets ahead of it
        gone,   ///< held back until a disconnected Snort can no longer write to it
    };

    Offer offer;
    uint8_t *copy = nullptr; ///< the buffer that Snort reads, unless that is the packet's own
    uint32_t number = 0;
    uint16_t flags = 0;
    uint16_t readers = 0; ///< a bit for each Snort that owes a verdict
    Framing framing{};
    Stage stage = Stage::waiting;
    Fate fate = Fate::dropped;
    std::optional<Verdict> verdict{}; ///< so far
    bool routine = false;
    bool is_tcp = false;
    bool opens = false;
    bool stray = false;
    bool held = false;                      ///< Snort has said that its verdict will take a while
    EndReason reason = EndReason::shutdown; ///< with `flag::flow_over`

    bool is_note() const { return (flags & flag::note) != 0; }
    bool is_ending() const { return (flags & flag::flow_over) != 0; }
    uint32_t shown_size() const {
        return is_note() ? sizeof(FlowNote) : framing.shown_size(offer.frame.bytes.size);
    }
    void set_fate(Fate outcome) {
        fate = outcome;
        stage = Stage::judged;
    }
};

FlowNote note_on(const Flow &flow);

/// Records in order of arrival, each under a handle.
class RecordQueue {
  public:
    uint32_t head() const { return _head; }
    uint32_t tail() const { return _tail; }
    uint32_t size() const { return _tail - _head; }
    Record &operator[](uint32_t handle) { return _records[handle & _mask]; }

    /// Appends a record, which still holds stale values that the caller must overwrite.
    Record &push() {
        if (size() > _mask)
            grow();
        return (*this)[_tail++];
    }
    void pop() { ++_head; }

  private:
    void grow() {
        std::vector<Record> larger(2 * _records.size());
        for (uint32_t handle = _head; handle != _tail; ++handle)
            larger[handle & (larger.size() - 1)] = (*this)[handle];
        _records = std::move(larger);
        _mask = _records.size() - 1;
    }

    uint32_t _mask = window - 1;
    std::vector<Record> _records = std::vector<Record>(window);
    // Handles start just below 2^32, so that every longer run exercises the wrap-around.
    uint32_t _head = -window;
    uint32_t _tail = _head;
};

} // namespace weir::io::snort
