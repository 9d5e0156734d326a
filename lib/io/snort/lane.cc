// The way in: which packets Snort is shown, and where it finds them.
#include "io/snort/lane.hh"

namespace weir::io::snort {
namespace {

using Stage = Record::Stage;

/// Frames above an mbuf's size that a Snort can have at once.
constexpr uint32_t large_buffers = 64;

} // namespace

Lane::Lane(LinkContext &context, unsigned slots, unsigned first_slot)
    : _context(context), _small(window, BufferPool::mbuf_room), _large(large_buffers, max_frame),
      _lent_pool(slots * lent_buffers, max_frame), _slots(slots), _first_slot(first_slot),
      _all_slots((1U << slots) - 1) {}

Record *Lane::overflow(const Offer &offer) {
    ++_context.counters.overflows;
    for_each(_present, [](Session &session, unsigned) { session.count_missed(); });
    hand_back({offer});
    return nullptr;
}

void Lane::announce(const FlowNote &note, uint16_t flags) {
    if (!_context.options.wait && is_full())
        return;
    Record &record = _queue.push();
    record = {};
    record.flags = flags;
    record.offer.frame.time = note.last_time;
    _notes.push_back(note);
}

void Lane::fail(Record &record) {
    _context.counters.uninspected += !record.is_note();
    record.set_fate(_context.options.fail == Fail::open ? Fate::bypassed : Fate::dropped);
}

bool Lane::work() {
    const uint32_t next = _next;
    bool replied = false;
    for_each(_present, [&](Session &, unsigned slot) { replied |= reap(slot); });
    dispatch();
    release();
    return replied || _next != next;
}

bool Lane::sleep() {
    // With a backlog, latency does not matter. So ask to be woken only once half of the window is
    // free, which saves Snort most of its wake-up calls.
    const bool backlog = _context.options.wait && _next != _queue.tail();
    bool idle = true;
    for_each(_inside != 0 ? _present : 0, [&](Session &session, unsigned) {
        idle &= session.sleep_until_below(backlog ? window / 2 : UINT32_MAX);
    });
    return idle;
}

uint32_t Lane::buffers_in_use() const {
    return _small.taken() + _large.taken();
}

[[gnu::flatten]] uint64_t Lane::count_in_flight() {
    const auto is_packet = [](const Record &record) {
        return !record.is_note() && record.stage != Stage::gone;
    };
    uint64_t count = 0;
    for (uint32_t handle = _queue.head(); handle != _queue.tail(); ++handle)
        count += is_packet(_queue[handle]);
    for (const ConsumerSlot &slot : _slots)
        count += std::count_if(slot.quarantine.begin(), slot.quarantine.end(), is_packet);
    return count;
}

void Lane::dispatch() {
    for (; _next != _queue.tail(); ++_next) {
        Record &record = _queue[_next];
        if (record.stage == Stage::waiting && !show(record))
            break;
    }
    for_each(_present, [](Session &session, unsigned) { session.flush(); });
}

/// Returns false if the record has to wait.
inline bool Lane::show(Record &record) {
    if (_context.options.wait && _present != _all_slots)
        return false;
    if (record.is_note())
        return show_note(record);
    if (_present == 0) {
        fail(record);
        return true;
    }
    if (answer_from_cache(record))
        return true;
    if (_inside == window)
        return false;

    const uint32_t size = record.shown_size();
    std::optional<uint64_t> offset = offset_in_place(record);
    if (!offset) {
        record.copy = (size <= BufferPool::mbuf_room ? _small : _large).take();
        if (!record.copy)
            return false;
        record.framing.copy(record.offer.frame.bytes, record.copy);
        offset = _context.map.offset_of({record.copy, size});
        ++_context.counters.copies;
    }
    send(record, _present, offset.value_or(0), size);
    return true;
}

bool Lane::show_note(Record &record) {
    uint16_t readers = 0;
    for_each(_present, [&](Session &session, unsigned slot) {
        readers |= session.wants_flow_notes() << slot;
    });
    if (readers == 0) {
        record.set_fate(Fate::passed);
    } else if (_inside == window) {
        return false;
    } else {
        record.copy = _small.take();
        std::memcpy(record.copy, &_notes.front(), sizeof(FlowNote));
        const Bytes note{record.copy, sizeof(FlowNote)};
        send(record, readers, _context.map.offset_of(note).value_or(0), note.size);
    }
    _notes.pop_front();
    return true;
}

inline void Lane::send(Record &record, uint16_t readers, uint64_t offset, uint32_t size) {
    const Frame &frame = record.offer.frame;
    const uint32_t cut = frame.wire_length - frame.bytes.size;
    const Descriptor descriptor{offset,        record.flags, frame.time, _next,
                                record.number, size,         size + cut};
    for_each(readers, [&](Session &session, unsigned) { session.send(descriptor); });
    record.readers = readers;
    record.stage = Stage::inside;
    ++_inside;
}

inline bool Lane::answer_from_cache(Record &record) {
    FlowState *flow = offloadable_flow(record);
    if (!flow)
        return false;
    if (record.opens)
        flow->opened_in = _epoch;
    record.routine = record.routine && (!record.is_tcp || flow->opened_in == _epoch);
    const std::optional<Verdict> verdict = flow->cache.ask(question(record, _next));
    if (!verdict)
        return false;
    ++_context.counters.offloaded;
    record.set_fate(blocks(*verdict) ? Fate::blocked : Fate::bypassed);
    return true;
}

/// Empty if Snort needs a copy. An inline Snort edits packets, which no clone must see.
inline std::optional<uint64_t> Lane::offset_in_place(const Record &record) const {
    const std::optional<uint64_t> offset = _context.map.offset_of(record.offer.frame.bytes);
    if (!offset || !record.framing.is_native())
        return std::nullopt;
    if (_inline && !(record.offer.own_buffer && is_unshared_mbuf(record.offer.own_buffer)))
        return std::nullopt;
    return offset;
}

} // namespace weir::io::snort
