// One queue of packets and the Snorts that read it: one, or several that each see every packet.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_set>

#include "io/snort/record.hh"
#include "io/snort/session.hh"

namespace weir::io::snort {

/// What a link's lanes have in common.
struct LinkContext {
    LinkOptions options;
    Sink &sink;
    PerFlow<FlowState> flows;
    LinkCounters counters;
    PoolMap map;
};

/// Packets leave in the order in which they came, whether or not Snort saw them. Only a packet that
/// Snort holds back is overtaken, and not by any of its own flow.
class Lane {
  public:
    /// Its slots are numbered from `first_slot` in messages.
    Lane(LinkContext &context, unsigned slots, unsigned first_slot);

    /// Returns the packet's record, or null if the lane was full and has dropped it.
    Record *admit(const Offer &offer) {
        if (!_context.options.wait && is_full())
            return overflow(offer);
        return new (&_queue.push()) Record{offer};
    }
    void announce(const FlowNote &note, uint16_t flags);
    void end_flow(const Ending &ending, uint32_t number);
    /// Applies the fail policy to a packet that no Snort can inspect.
    void fail(Record &record);

    /// Takes verdicts, shows Snort more packets and hands back those that are done. Returns
    /// whether anything moved.
    bool work();
    /// Asks for a wake-up. Returns false if there is work already.
    bool sleep();
    /// Call it `ticks_per_timeout` times per time-out.
    void tick();
    static constexpr unsigned ticks_per_timeout = 4;
    /// Drops every packet in flight.
    void close(bool may_return);

    bool is_empty() const { return _queue.size() == 0 && _parked.empty(); }
    /// Whether a source that can be paused, such as a capture, should pause.
    bool is_congested() const {
        return _present != _all_slots || _queue.tail() - _next >= window || is_full();
    }
    void list_attached(std::vector<Peer> &peers);
    uint32_t buffers_in_use() const;
    uint64_t count_in_flight();

    bool has_free_slot() const;
    /// Throws if Snort cannot be given its memory.
    void attach(File socket, const Hello &hello);
    /// Reads the Snorts' sockets, and frees the slots of those that have gone.
    void check_connections();

  private:
    struct ConsumerSlot {
        std::unique_ptr<Session> session;
        /// Records whose buffers a disconnected inline Snort could still write to. They are freed
        /// when that Snort closes its socket.
        std::vector<Record> quarantine;
    };

    struct Injection {
        std::vector<uint8_t> frame;
        bool reverse;
    };

    /// A record that has left the queue, because Snort holds it or an earlier one of its flow.
    struct Parked {
        uint32_t handle;
        Record record;
        Time since;
    };

    bool is_full() const {
        return _queue.size() + _parked.size() - _endings >= _context.options.capacity;
    }
    /// Calls `visit(record, handle)` for each record that has been dispatched, oldest first.
    template <typename Visitor>
    void for_each_dispatched(Visitor visit) {
        for (Parked &parked : _parked)
            visit(parked.record, parked.handle);
        for (uint32_t handle = _queue.head(); handle != _next; ++handle)
            visit(_queue[handle], handle);
    }
    Record *overflow(const Offer &offer);
    /// Calls `visit(session, slot)` for each slot in the mask.
    template <typename Visitor>
    void for_each(uint16_t slots, Visitor visit) {
        for (; slots != 0; slots &= slots - 1) {
            const unsigned slot = __builtin_ctz(slots);
            visit(*_slots[slot].session, slot);
        }
    }

    // lane.cc
    void dispatch();
    bool show(Record &record);
    bool show_note(Record &record);
    uint16_t readers_of_note(const Record &record);
    std::optional<uint64_t> place(Record &record);
    void send(Record &record, uint32_t handle, uint16_t readers, uint64_t offset);
    Label label_of(const Record &record) const;
    void show_again(unsigned slot);
    bool answer_from_cache(Record &record);
    std::optional<uint64_t> offset_in_place(const Record &record) const;
    FlowState *offloadable_flow(const Record &record);
    VerdictCache::Question question(const Record &record, uint32_t handle) const;

    // lane_replies.cc
    bool reap(unsigned slot);
    const char *take(const Reply &reply, Session &session, unsigned slot);
    Record *find(uint32_t handle);
    void inject(const Record &cause, uint32_t handle, Bytes frame, bool reverse);
    void release_injections(const Record &cause, uint32_t handle);
    void replace(Record &record, uint32_t size);
    void conclude(Record &record, uint32_t handle);
    void free_copy(Record &record);
    void release();
    void release_parked();
    bool must_park(const Record &record) const;
    void park(const Parked &parked);
    void leave(const Record &record, uint32_t handle);
    void hand_back(const Record &record);

    // lane_slots.cc
    void disconnect(unsigned slot, const std::string &why, bool may_return);
    void vacate(unsigned slot);
    void withdraw(unsigned slot, bool may_write);
    void watch_held();
    void clear_slot(unsigned slot);
    void report(unsigned slot, const std::string &what);

    LinkContext &_context;
    BufferPool _small;
    BufferPool _large;
    BufferPool _lent_pool;
    std::vector<ConsumerSlot> _slots;
    const unsigned _first_slot;
    const uint16_t _all_slots;
    uint16_t _present = 0; ///< a bit for each Snort that takes packets
    bool _inline = false;
    uint32_t _epoch = 1;

    RecordQueue _queue;
    uint32_t _next = _queue.head(); ///< the first handle that has not been dispatched
    uint32_t _inside = 0;
    uint32_t _endings = 0;       ///< records of ends of flows, which take no room from packets
    std::deque<FlowNote> _notes; ///< of the announcements that wait
    std::deque<Parked> _parked;
    std::unordered_set<FlowId> _parked_flows;
    bool _parked_have_changed = false;
    /// Injected packets that wait to leave, by the handle of the packet that caused them.
    std::multimap<uint32_t, Injection> _injections;

    uint32_t _watched = 0; ///< the head of the queue at the last tick
    unsigned _ticks_unmoved = 0;
};

/// The state of the record's flow, if verdicts may be cached for it. Null otherwise, and also if a
/// later flow has taken the slot.
inline FlowState *Lane::offloadable_flow(const Record &record) {
    if (!_context.options.offload || !record.offer.in_flow)
        return nullptr;
    FlowState &flow = _context.flows[slot_of(record.offer.flow)];
    return flow.number == record.number ? &flow : nullptr;
}

inline VerdictCache::Question Lane::question(const Record &record, uint32_t handle) const {
    return {handle, _epoch, record.offer.frame.time, record.offer.direction, record.routine};
}

} // namespace weir::io::snort
