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

void Lane::end_flow(const Ending &ending, uint32_t number) {
    if (_endings == LinkOptions::max_capacity)
        return _context.sink.finish_flow(ending);
    ++_endings;
    Record &record = _queue.push();
    record = {};
    record.flags = flag::flow_over;
    record.number = number;
    record.reason = ending.reason;
    record.offer.flow = ending.flow;
    record.offer.in_flow = true;
    record.offer.frame.time = ending.time;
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
    for (const Parked &parked : _parked)
        count += is_packet(parked.record);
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
    if ((_context.options.wait || _context.options.patient) && _present != _all_slots)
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

    const std::optional<uint64_t> offset = place(record);
    if (!offset)
        return false;
    send(record, _next, _present, *offset);
    record.stage = Stage::inside;
    ++_inside;
    return true;
}

/// Where Snort finds a packet, which is copied if need be. Empty if no buffer is free.
inline std::optional<uint64_t> Lane::place(Record &record) {
    const uint32_t size = record.shown_size();
    if (!record.copy) {
        if (const std::optional<uint64_t> offset = offset_in_place(record))
            return offset;
        record.copy = (size <= BufferPool::mbuf_room ? _small : _large).take();
        if (!record.copy)
            return std::nullopt;
        record.framing.copy(record.offer.frame.bytes, record.copy);
        ++_context.counters.copies;
    }
    return _context.map.offset_of({record.copy, size}).value_or(0);
}

uint16_t Lane::readers_of_note(const Record &record) {
    uint16_t readers = 0;
    for_each(_present, [&](Session &session, unsigned slot) {
        readers |= (record.is_ending() ? session.wants_labels() : session.wants_flow_notes())
                   << slot;
    });
    return readers;
}

bool Lane::show_note(Record &record) {
    const uint16_t readers = readers_of_note(record);
    if (readers == 0) {
        record.set_fate(Fate::passed);
    } else if (_inside == window) {
        return false;
    } else {
        const Flow *flow =
            record.is_ending() ? _context.sink.engine()->find(record.offer.flow) : nullptr;
        FlowNote note = flow ? note_on(*flow) : record.is_ending() ? FlowNote{} : _notes.front();
        note.reason = static_cast<uint8_t>(record.reason);
        record.copy = _small.take();
        std::memcpy(record.copy, &note, sizeof note);
        send(record, _next, readers, place(record).value_or(0));
        record.stage = Stage::inside;
        ++_inside;
    }
    if (!record.is_ending())
        _notes.pop_front();
    return true;
}

inline void Lane::send(Record &record, uint32_t handle, uint16_t readers, uint64_t offset) {
    const Frame &frame = record.offer.frame;
    const uint32_t size = record.shown_size();
    const uint32_t cut = frame.wire_length - frame.bytes.size;
    const Descriptor descriptor{offset,        record.flags, frame.time, handle,
                                record.number, size,         size + cut};
    for_each(readers, [&](Session &session, unsigned) {
        if (!session.wants_labels())
            return session.send(descriptor, nullptr);
        const Label label = label_of(record);
        session.send(descriptor, &label);
    });
    record.readers |= readers;
}

Label Lane::label_of(const Record &record) const {
    const Engine &engine = *_context.sink.engine();
    const FlowId flow = record.offer.flow;
    Label label{};
    label.paint = record.offer.paint;
    if (!record.offer.in_flow)
        return label;
    label.flow = static_cast<uint64_t>(flow);
    if (engine.find(flow)) {
        label.flow_id = engine.flow_id(flow);
        engine.app_proto(flow).copy(label.application.data(), label.application.size());
        engine.former_app_proto(flow).copy(label.former_application.data(),
                                           label.former_application.size());
    }
    return label;
}

/// Gives the Snort that has just taken a slot whatever its predecessor left unjudged.
void Lane::show_again(unsigned slot) {
    const uint16_t bit = 1U << slot;
    for_each_dispatched([&](Record &record, uint32_t handle) {
        if ((record.readers & bit) == 0)
            return;
        const bool is_wanted = !record.is_note() || (readers_of_note(record) & bit) != 0;
        if (const std::optional<uint64_t> offset = is_wanted ? place(record) : std::nullopt)
            return send(record, handle, bit, *offset);
        record.readers &= ~bit;
        if (record.readers == 0)
            conclude(record, handle);
    });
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
