#include "apps/abacus/rexmit_checker.hh"

#include <algorithm>

#include "engine/tcp/segment.hh"

namespace weir::apps {
namespace {

constexpr size_t max_damaged_ranges = 16;

/// The stream offsets of the event's segment, without any that lie before the stream's start.
Range range_of(const Event &event) {
    const Segment segment(*event.packet);
    const int64_t begin = offset_of(segment.first, event.flow->tcp[event.direction]);
    return {static_cast<uint64_t>(std::max<int64_t>(begin, 0)),
            static_cast<uint64_t>(std::max<int64_t>(begin + segment.length, 0))};
}

Chunk part_of(const Chunk &chunk, uint64_t begin, uint64_t end) {
    return {chunk.bytes.after(begin - chunk.offset).first(std::max(begin, end) - begin), begin};
}

} // namespace

RexmitChecker::RexmitChecker(const Settings &settings, const Options &options, Counters &counters)
    : _settings(settings), _memory_share(options.memory_limit(settings.memory, 25)),
      _counters(counters), _signature{1'000'001,           1, 1, 2, "Forged TCP retransmission",
                                      "Accounting evasion"},
      _samples(options.flows.capacity), _damage(options.flows.capacity),
      _tallies(options.flows.capacity) {}

void RexmitChecker::handle(const Event &event, Control &control) {
    if (!event.flow || !event.flow->tracked)
        return;
    if (event.kind == EventKind::data)
        sample(event);
    else if (event.kind == EventKind::rexmit)
        check(event, control);
    else if (event.anomaly == Anomaly::bad_checksum && event.packet)
        note_damage(event);
}

void RexmitChecker::sample(const Event &event) {
    StreamSamples &samples = _samples[event.slot][event.direction];
    const StreamSamples::Scheme scheme = scheme_of(event);
    const size_t needed = samples.size_for(scheme, event.chunk);
    size_t size = samples.size();
    while (size < needed && size * scheme.stride < _settings.sampled)
        size = std::max<size_t>(2 * size, 1);

    if (const size_t more = size - samples.size(); _counters.memory + more > _memory_share) {
        ++_counters.limited;
    } else if (more != 0) {
        _counters.memory += more;
        samples.grow(size);
    }
    samples.add(scheme, event.chunk);
}

void RexmitChecker::note_damage(const Event &event) {
    auto &[ranges, frames] = _damage[event.slot][event.direction];
    frames += event.packet->frames;
    const auto unheeded = [](Range, bool) {};
    if (const Range range = range_of(event); range.size() != 0)
        ranges.add(range, unheeded);
    if (ranges.count() > max_damaged_ranges) { // the two oldest become one
        const uint64_t begin = ranges.front().begin;
        ranges.pop_front();
        ranges.add({begin, ranges.front().begin}, unheeded);
    }
}

void RexmitChecker::check(const Event &event, Control &control) {
    Finding finding = compare(event, control);
    if (finding.difference && is_exempt(event, *finding.difference))
        finding = {std::nullopt, range_of(event).size()};

    if (finding.difference) {
        ++_counters.forged;
        ++_tallies[event.slot].forged;
        Event alert = event;
        alert.signature = &_signature;
        alert.match_end = *finding.difference + 1;
        control.raise(alert);
    } else if (finding.unknown != 0) {
        Tally &tally = _tallies[event.slot];
        ++tally.unchecked;
        ++_counters.unchecked;
        tally.unchecked_bytes += finding.unknown;
        _counters.unchecked_bytes += finding.unknown;
    } else {
        ++_counters.checked;
    }
}

RexmitChecker::Finding RexmitChecker::compare(const Event &event, const Control &control) {
    StreamSamples none;
    auto *both = _samples.find(event.slot);
    StreamSamples &samples = both ? (*both)[event.direction] : none;
    // A byte at or after this offset is new, unless it is stored.
    const uint64_t delivered = event.flow->tcp[event.direction].offset;
    const Chunk &resent = event.chunk;
    const uint64_t end = resent.offset + resent.bytes.size;

    // Resent bytes that a short snap length cut off cannot be checked.
    uint64_t unknown = std::max(std::min(range_of(event).end, delivered), end) - end;
    for (uint64_t at = resent.offset; at < end;) {
        const Chunk stored = control.peek(event.direction, at);
        const uint64_t resume = stored.bytes.empty() ? end : std::min(stored.offset, end);
        const Finding sampled =
            samples.check(scheme_of(event), part_of(resent, at, std::min(resume, delivered)));
        if (sampled.difference)
            return sampled;
        unknown += sampled.unknown;

        const Bytes copy = part_of(resent, resume, resume + stored.bytes.size).bytes;
        const uint8_t *differing = std::mismatch(copy.begin(), copy.end(), stored.bytes.data).first;
        if (differing != copy.end())
            return {resume + (differing - copy.begin())};
        at = resume + copy.size;
    }
    return {std::nullopt, unknown};
}

bool RexmitChecker::is_exempt(const Event &event, uint64_t difference) const {
    // The one byte of a keep-alive probe may have any value. The engine recognises keep-alives only
    // if it has seen the ACKs, so check for one here too.
    const Range range = range_of(event);
    if (range.size() == 1 && range.end == event.flow->tcp[event.direction].length())
        return true;

    // A difference is excused where a copy had a bad checksum, since that copy was damaged in
    // transit. That does not apply if every packet had one: they were then captured before the
    // sender's NIC filled the checksums in.
    const auto *both = _damage.find(event.slot);
    if (!both)
        return false;
    const Damage &damage = (*both)[event.direction];
    return damage.frames < event.flow->packets[event.direction] &&
           damage.ranges.meets({difference, difference + 1});
}

StreamSamples::Scheme RexmitChecker::scheme_of(const Event &event) const {
    return {_settings.secret + event.flow->serial * 2 + event.direction, _settings.stride};
}

void RexmitChecker::forget(uint32_t slot) {
    if (const auto *both = _samples.find(slot))
        for (const StreamSamples &samples : *both)
            _counters.memory -= samples.size();
    _samples.erase(slot);
    _damage.erase(slot);
    _tallies.erase(slot);
}

void RexmitChecker::describe(uint32_t slot, Fields &fields) const {
    const Tally *found = _tallies.find(slot);
    const Tally tally = found ? *found : Tally();
    fields.number("forged", tally.forged);
    fields.number("unchecked", tally.unchecked);
    fields.number("unchecked_bytes", tally.unchecked_bytes);
}

} // namespace weir::apps
