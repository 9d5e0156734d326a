#include "detect/rules/rates.hh"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <random>

namespace weir::detect::rules {
namespace {

/// The memory for one tally, including its hash node, its bucket and its deadline.
constexpr size_t bytes_per_tally = 112;
/// Expired tallies are kept until the table has this many entries. When a capture file is read, a
/// thread that lags behind may still need to count in them.
constexpr size_t least_kept = 1 << 18;

} // namespace

Rates::Rates(uint64_t memory) : _capacity(memory / bytes_per_tally) {
    std::random_device random;
    _seed = std::uniform_int_distribution<uint64_t>()(random);
}

void Rates::remove_one_expired(int64_t now) {
    while (!_deadlines.empty() && _deadlines.top().first <= now) {
        const auto tally = _tallies.find(_deadlines.top().second);
        _deadlines.pop();
        if (tally->second.expiry <= now) {
            _tallies.erase(tally);
            return;
        }
        _deadlines.emplace(tally->second.expiry, tally->first);
    }
}

Rates::Tally *Rates::find(uint64_t key, int64_t now) {
    if (const auto found = _tallies.find(key); found != _tallies.end())
        return &found->second;
    if (_tallies.size() >= std::min(least_kept, _capacity))
        remove_one_expired(now);
    if (_tallies.size() >= _capacity)
        return nullptr;
    _deadlines.emplace(now + 1, key);
    return &_tallies.emplace(key, Tally{now, now, now, 0, 0}).first->second;
}

Rates::Verdict Rates::admit(const Signature &signature, const Rate &rate, const Ends &ends,
                            Time time, uint32_t thread) {
    if (rate.count < 0)
        return Verdict::admitted;
    const bool is_detection = rate.kind == Rate::Kind::detection;
    const std::array<Host, 2> identity{rate.by_source ? ends.source : ends.destination,
                                       Host{is_detection} << 64 | uint64_t{signature.gid} << 32 |
                                           signature.id};
    const uint64_t key = XXH3_64bits_withSeed(identity.data(), sizeof identity, _seed);
    const int64_t now = time / second;

    const std::lock_guard lock(_mutex);
    Tally *tally = find(key, now);
    // When a capture file is read, threads may be far apart in packet time. A thread that lags by a
    // whole period gets a separate tally.
    if (tally && now < tally->start - rate.seconds)
        tally = find(key + thread + 1, now);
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
