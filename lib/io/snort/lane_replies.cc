// The way out: what Snort says, and the packets that can then leave.
#include "io/snort/lane.hh"

namespace weir::io::snort {

using Stage = Record::Stage;

[[gnu::flatten]] bool Lane::reap(unsigned slot) {
    Session &session = *_slots[slot].session;
    std::array<Reply, burst> replies;
    unsigned total = 0;
    // A Snort that never stops replying must not keep the graph here.
    for (unsigned count = burst; count == burst && total < Channel::ring_size; total += count) {
        count = session.receive(replies);
        for (unsigned i = 0; i < count; ++i) {
            if (const char *fault = take(replies[i], session, slot)) {
                ++_context.counters.refusals;
                disconnect(slot, std::string("corrupt reply: ") + fault, false);
                return true;
            }
        }
    }
    return total != 0;
}

inline Record *Lane::find(uint32_t handle) {
    if (handle - _queue.head() < _next - _queue.head())
        return &_queue[handle];
    const auto parked = std::find_if(_parked.begin(), _parked.end(),
                                     [&](const Parked &one) { return one.handle == handle; });
    return parked == _parked.end() ? nullptr : &parked->record;
}

/// Applies one reply, after checking every field, since Snort is not trusted. Returns what is wrong
/// with it, or null.
inline const char *Lane::take(const Reply &reply, Session &session, unsigned slot) {
    Record *const found = find(reply.handle);
    if (!found || !(found->readers >> slot & 1))
        return "it names no packet that awaits a verdict";
    Record &record = *found;

    Verdict verdict = reply.verdict;
    switch (verdict) {
    case Verdict::pass:
    case Verdict::whitelist:
        break;
    case Verdict::block:
    case Verdict::blacklist:
        verdict = _inline ? verdict : Verdict::pass;
        break;
    case Verdict::replace:
        if (record.is_note() || reply.length < ethernet_size || reply.length > record.shown_size())
            return "a replaced packet has an impossible length";
        if (_inline)
            replace(record, reply.length);
        break;
    case Verdict::inject_forward:
    case Verdict::inject_reverse:
        if (record.is_note() || reply.length < ethernet_size || reply.length > max_frame)
            return "an injected packet has an impossible length";
        inject(record, reply.handle, {session.injection(), reply.length},
               verdict == Verdict::inject_reverse);
        session.release_injection();
        return nullptr;
    case Verdict::held:
        record.held = true;
        return nullptr;
    default:
        return "its verdict is unknown";
    }

    // A flow's verdict is cached only if all Snorts that read the packet agree on it.
    record.verdict = record.verdict.value_or(verdict) == verdict ? verdict : Verdict::pass;
    record.readers &= ~(1U << slot);
    if (record.readers == 0)
        conclude(record, reply.handle);
    return nullptr;
}

/// An injected packet may replace the packet that caused it, so it leaves at that packet's place in
/// the order.
[[gnu::noinline]] void Lane::inject(const Record &cause, uint32_t handle, Bytes frame,
                                    bool reverse) {
    ++_context.counters.injected;
    if (_injections.size() < window)
        _injections.emplace(handle, Injection{{frame.begin(), frame.end()}, reverse});
    else if (cause.offer.packet)
        _context.sink.inject(cause.offer.packet, frame, reverse);
}

[[gnu::noinline]] void Lane::release_injections(const Record &cause, uint32_t handle) {
    const auto [first, last] = _injections.equal_range(handle);
    for (auto at = first; at != last && cause.stage != Stage::gone && cause.offer.packet; ++at) {
        const auto &[frame, reverse] = at->second;
        _context.sink.inject(cause.offer.packet, {frame.data(), frame.size()}, reverse);
    }
    _injections.erase(first, last);
}

void Lane::replace(Record &record, uint32_t size) {
    const Bytes frame{record.copy ? record.copy : record.offer.frame.bytes.data, size};
    const Framing &framing = record.framing;
    record.offer.packet =
        _context.sink.replace(record.offer.packet, framing.is_native() ? 0 : framing.header_size,
                              framing.is_native() ? frame : frame.after(ethernet_size));
}

void Lane::conclude(Record &record, uint32_t handle) {
    --_inside;
    _parked_have_changed |= record.held;
    free_copy(record);
    if (!record.verdict)
        return fail(record);
    if (FlowState *flow = offloadable_flow(record))
        flow->cache.learn(question(record, handle), *record.verdict);
    // The thesis's Snort inspected a stray packet apart from the rest of its stream, so inline it
    // must not reach the receiver. See `Link::mark_checked`.
    if (blocks(*record.verdict))
        record.set_fate(Fate::blocked);
    else
        record.set_fate((record.stray && _inline) || !record.offer.packet ? Fate::dropped
                                                                          : Fate::passed);
}

void Lane::free_copy(Record &record) {
    if (!record.copy)
        return;
    const bool small = record.shown_size() <= BufferPool::mbuf_room;
    (small ? _small : _large).give(std::exchange(record.copy, nullptr));
}

[[gnu::flatten]] void Lane::release() {
    if (_parked_have_changed)
        release_parked();
    for (; _queue.head() != _next; _queue.pop()) {
        const Record &record = _queue[_queue.head()];
        if (record.stage == Stage::inside && !record.held)
            break;
        if (must_park(record))
            park({_queue.head(), record, steady_now()});
        else
            leave(record, _queue.head());
    }
}

void Lane::park(const Parked &parked) {
    _parked.push_back(parked);
    if (parked.record.offer.in_flow)
        _parked_flows.insert(parked.record.offer.flow);
}

inline bool Lane::must_park(const Record &record) const {
    return record.stage == Stage::inside || (!_parked_flows.empty() && record.offer.in_flow &&
                                             _parked_flows.count(record.offer.flow) != 0);
}

[[gnu::noinline]] void Lane::release_parked() {
    _parked_have_changed = false;
    _parked_flows.clear();
    for (const Parked &parked : std::exchange(_parked, {})) {
        if (must_park(parked.record))
            park(parked);
        else
            leave(parked.record, parked.handle);
    }
}

inline void Lane::leave(const Record &record, uint32_t handle) {
    if (!_injections.empty())
        release_injections(record, handle);
    if (record.stage == Stage::judged)
        hand_back(record);
}

void Lane::hand_back(const Record &record) {
    static constexpr std::array<uint64_t LinkCounters::*, 4> counter_of = {
        &LinkCounters::passed, &LinkCounters::bypassed, &LinkCounters::blocked,
        &LinkCounters::dropped};
    if (record.is_ending()) {
        --_endings;
        _context.sink.finish_flow({record.offer.flow, record.offer.frame.time, record.reason});
    }
    if (record.is_note())
        return;
    ++(_context.counters.*counter_of[static_cast<size_t>(record.fate)]);
    if (record.offer.packet)
        _context.sink.finish(record.offer.packet, record.fate,
                             record.verdict.value_or(Verdict::pass));
}

} // namespace weir::io::snort
