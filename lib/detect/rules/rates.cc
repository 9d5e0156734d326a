#include "detect/rules/rates.hh"

#include <algorithm>

namespace weir::detect::rules {

uint64_t Rates::key_of(const Signature &signature, const Rate &rate, const Ends &ends) const {
    const bool is_detection = rate.kind == Rate::Kind::detection;
    const Host rule = Host{is_detection} << 64 | uint64_t{signature.gid} << 32 | signature.id;
    const auto [low, high] = std::minmax({std::pair(ends.source, ends.source_port),
                                          std::pair(ends.destination, ends.destination_port)});
    switch (rate.track) {
    case Track::source:
        return _tallies.key_of(ends.source, 0, rule);
    case Track::destination:
        return _tallies.key_of(ends.destination, 0, rule);
    case Track::pair:
        return _tallies.key_of(low.first, high.first, rule);
    case Track::flow:
        return _tallies.key_of(low.first, high.first,
                               Host{low.second} << 112 | Host{high.second} << 96 | rule);
    default:
        return _tallies.key_of(0, 0, rule);
    }
}

Rates::Verdict Rates::admit(const Signature &signature, const Rate &rate, const Ends &ends,
                            Time time, uint32_t thread) {
    if (rate.count < 0)
        return Verdict::admitted;
    const uint64_t key = key_of(signature, rate, ends);
    const int64_t now = time / second;
    const Tally fresh{now, now, now, 0, 0};

    const std::lock_guard lock(_mutex);
    Tally *tally = _tallies.find_or_add(key, now, fresh);
    // When a capture file is read, threads may be far apart in packet time. A thread that lags by a
    // whole period gets a separate tally.
    if (tally && now < tally->start - rate.seconds)
        tally = _tallies.find_or_add(key + thread + 1, now, fresh);
    if (!tally)
        return Verdict::uncounted;
    return tally->add(rate, now) ? Verdict::admitted : Verdict::held_back;
}

/// Counts a match, and says whether it gets through.
bool Rates::Tally::add(const Rate &rate, int64_t now) {
    if (now - start >= rate.seconds) {
        previous = now - last > rate.seconds ? 0 : count;
        start = now;
        count = 0;
    }
    ++count;
    last = std::max(last, now);
    expiry = last + rate.seconds + 1;

    switch (rate.kind) {
    case Rate::Kind::detection:
        return std::max(count, previous) > rate.count;
    case Rate::Kind::limit:
        return count <= rate.count;
    case Rate::Kind::both:
        return count == rate.count;
    default:
        if (count < rate.count)
            return false;
        start = now;
        count = 0;
        return true;
    }
}

} // namespace weir::detect::rules
