// Snorts coming and going, and what then becomes of their packets.
#include <fmt/format.h>

#include "io/snort/lane.hh"

namespace weir::io::snort {

using Stage = Record::Stage;

bool Lane::has_free_seat() const {
    return std::any_of(_seats.begin(), _seats.end(),
                       [](const Seat &seat) { return !seat.session; });
}

void Lane::attach(File socket, const Hello &hello) {
    unsigned seat = 0;
    while (_seats[seat].session)
        ++seat;
    _seats[seat].session = std::make_unique<Session>(std::move(socket), hello, _context.map, _loans,
                                                     _context.options.wait);
    _present |= 1U << seat;
    _inline = hello.is_inline != 0;
    ++_epoch;
    report(seat, _inline ? "attached, inline" : "attached, passive");
}

void Lane::check_connections() {
    for (unsigned seat = 0; seat < _seats.size(); ++seat)
        if (_seats[seat].session && !_seats[seat].session->still_connected())
            vacate(seat);
}

void Lane::tick() {
    work();
    const bool unmoved = !is_empty() && _queue.head() == _watched;
    _watched = _queue.head();
    _ticks_unmoved = unmoved ? _ticks_unmoved + 1 : 0;
    if (_ticks_unmoved < ticks_per_timeout)
        return;
    for_each(_queue[_watched].readers, [&](Session &, unsigned seat) {
        dismiss(seat, fmt::format("no verdict for {} ms", _context.options.timeout / millisecond),
                true);
    });
}

/// The seat stays taken until Snort closes its socket.
void Lane::dismiss(unsigned seat, const std::string &why, bool may_return) {
    report(seat, "dismissed: " + why);
    if (!may_return)
        send_refusal(_seats[seat].session->socket(), why);
    _seats[seat].session->dismiss(may_return);
    _present &= ~(1U << seat);
    withdraw(seat, _inline);
}

void Lane::vacate(unsigned seat) {
    const Session &session = *_seats[seat].session;
    if (!session.is_dismissed())
        reap(seat);
    // The last replies may have got it dismissed.
    if (!session.is_dismissed()) {
        _present &= ~(1U << seat);
        if (session.left_cleanly() && _context.options.wait && _seats.size() == 1)
            rewind();
        report(seat, _inside == 0 ? "left" : fmt::format("left {} packets unjudged", _inside));
        withdraw(seat, false);
    }
    empty_seat(seat);
}

/// Takes back the packets that a Snort has not judged.
void Lane::withdraw(unsigned seat, bool may_write) {
    for (uint32_t ticket = _queue.head(); ticket != _next; ++ticket) {
        Record &record = _queue[ticket];
        if (!(record.readers >> seat & 1))
            continue;
        record.readers &= ~(1U << seat);
        if (may_write && !record.copy) {
            _seats[seat].quarantine.push_back(record);
            record.stage = Stage::gone;
            --_inside;
            ++_context.counters.uninspected;
            continue;
        }
        if (may_write) {
            Record &buffer = _seats[seat].quarantine.emplace_back(record);
            buffer.stage = Stage::gone;
            record.copy = nullptr;
        }
        if (record.readers == 0)
            conclude(record, ticket);
    }
}

/// Keeps for the next Snort the packets that this one never saw.
void Lane::rewind() {
    for (uint32_t ticket = _queue.head(); ticket != _next; ++ticket) {
        Record &record = _queue[ticket];
        if (record.stage != Stage::inside)
            continue;
        free_copy(record);
        record.readers = 0;
        record.stage = record.is_note() ? Stage::gone : Stage::waiting;
    }
    _inside = 0;
    _next = _queue.head();
}

void Lane::empty_seat(unsigned seat) {
    for (Record &record : _seats[seat].quarantine) {
        free_copy(record);
        if (record.stage == Stage::inside)
            hand_back(record);
    }
    _seats[seat] = {};
}

void Lane::close(bool may_return) {
    for_each(_present, [&](Session &session, unsigned) { session.dismiss(may_return); });
    _present = 0;
    for (; !is_empty(); _queue.pop()) {
        Record &record = _queue[_queue.head()];
        free_copy(record);
        record.fate = Fate::dropped;
        if (record.stage != Stage::gone)
            hand_back(record);
    }
    _next = _queue.head();
    _inside = 0;
    _injections.clear();
    for (unsigned seat = 0; seat < _seats.size(); ++seat)
        empty_seat(seat);
}

void Lane::report(unsigned seat, const std::string &what) {
    _context.sink.report(fmt::format("Snort {} {}", _first_seat + seat + 1, what));
}

} // namespace weir::io::snort
