// Snorts coming and going, and what then becomes of their packets.
#include <fmt/format.h>

#include "io/snort/lane.hh"

namespace weir::io::snort {

using Stage = Record::Stage;

bool Lane::has_free_slot() const {
    return std::any_of(_slots.begin(), _slots.end(),
                       [](const ConsumerSlot &slot) { return !slot.session; });
}

void Lane::attach(File socket, const Hello &hello) {
    unsigned slot = 0;
    while (_slots[slot].session)
        ++slot;
    _slots[slot].session = std::make_unique<Session>(std::move(socket), hello, _context.map,
                                                     _lent_pool, _context.options.wait);
    _present |= 1U << slot;
    _inline = hello.is_inline != 0;
    ++_epoch;
    _ticks_unmoved = 0;
    show_again(slot);
    report(slot, _inline ? "attached, inline" : "attached, passive");
}

void Lane::list_attached(std::vector<Peer> &peers) {
    for_each(_present, [&](Session &session, unsigned) { peers.push_back(session.peer()); });
}

void Lane::check_connections() {
    for (unsigned slot = 0; slot < _slots.size(); ++slot)
        if (_slots[slot].session && !_slots[slot].session->still_connected())
            vacate(slot);
}

void Lane::tick() {
    work();
    watch_held();
    const bool unmoved = _queue.size() != 0 && _queue.head() == _watched;
    _watched = _queue.head();
    _ticks_unmoved = unmoved ? _ticks_unmoved + 1 : 0;
    if (_ticks_unmoved < ticks_per_timeout)
        return;
    for_each(_queue[_watched].readers, [&](Session &, unsigned slot) {
        disconnect(slot,
                   fmt::format("no verdict for {} ms", _context.options.timeout / millisecond),
                   true);
    });
}

/// Snort 3 may hold a packet for a second or two, to see the next one of its flow first.
void Lane::watch_held() {
    const Time limit = std::max(_context.options.timeout, 10 * second);
    if (_parked.empty() || steady_now() - _parked.front().since < limit)
        return;
    for_each(_parked.front().record.readers & _present, [&](Session &, unsigned slot) {
        disconnect(slot, fmt::format("it held a packet for {} s", limit / second), true);
    });
}

/// The slot stays taken until Snort closes its socket.
void Lane::disconnect(unsigned slot, const std::string &why, bool may_return) {
    report(slot, "dismissed: " + why);
    if (!may_return)
        send_refusal(_slots[slot].session->socket(), why);
    _slots[slot].session->disconnect(may_return);
    _present &= ~(1U << slot);
    if (!_context.options.wait)
        withdraw(slot, _inline);
}

void Lane::vacate(unsigned slot) {
    const Session &session = *_slots[slot].session;
    if (!session.is_disconnected())
        reap(slot);
    // Check again, since a corrupt reply in `reap` disconnects the session.
    if (!session.is_disconnected()) {
        _present &= ~(1U << slot);
        uint32_t unjudged = 0;
        for_each_dispatched([&](const Record &record, uint32_t) {
            unjudged += !record.is_note() && (record.readers >> slot & 1);
        });
        // From a file, they wait for the next Snort.
        const bool waits = _context.options.wait;
        report(slot,
               unjudged == 0 || waits ? "left" : fmt::format("left {} packets unjudged", unjudged));
        if (!waits)
            withdraw(slot, false);
    }
    clear_slot(slot);
}

/// Takes back the packets that a Snort has not judged.
void Lane::withdraw(unsigned slot, bool may_write) {
    _parked_have_changed = true;
    for_each_dispatched([&](Record &record, uint32_t handle) {
        if (!(record.readers >> slot & 1))
            return;
        record.readers &= ~(1U << slot);
        if (may_write && !record.copy) {
            _slots[slot].quarantine.push_back(record);
            record.stage = Stage::gone;
            --_inside;
            ++_context.counters.uninspected;
            return;
        }
        if (may_write) {
            Record &buffer = _slots[slot].quarantine.emplace_back(record);
            buffer.stage = Stage::gone;
            record.copy = nullptr;
        }
        if (record.readers == 0)
            conclude(record, handle);
    });
}

void Lane::clear_slot(unsigned slot) {
    for (Record &record : _slots[slot].quarantine) {
        free_copy(record);
        if (record.stage == Stage::inside)
            hand_back(record);
    }
    _slots[slot] = {};
}

void Lane::close(bool may_return) {
    for_each(_present, [&](Session &session, unsigned) { session.disconnect(may_return); });
    _present = 0;
    _next = _queue.tail();
    for_each_dispatched([&](Record &record, uint32_t) {
        free_copy(record);
        record.fate = Fate::dropped;
        if (record.stage != Stage::gone)
            hand_back(record);
    });
    while (_queue.size() != 0)
        _queue.pop();
    _parked.clear();
    _parked_flows.clear();
    _notes.clear();
    _inside = 0;
    _injections.clear();
    for (unsigned slot = 0; slot < _slots.size(); ++slot)
        clear_slot(slot);
}

void Lane::report(unsigned slot, const std::string &what) {
    _context.sink.report(fmt::format("Snort {} {}", _first_slot + slot + 1, what));
}

} // namespace weir::io::snort
