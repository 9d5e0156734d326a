#include "rules/rates.hh"

#include <xxhash.h>

#include <random>

namespace weir::rules {
namespace {

constexpr size_t bucket_count = Rates::capacity / 8;

} // namespace

Rates::Rates() : _buckets(bucket_count) {
    std::random_device random;
    _seed = std::uniform_int_distribution<uint64_t>()(random);
}

Rates::Tally &Rates::find(uint64_t key, int64_t now, uint64_t &evictions) {
    Bucket &bucket = _buckets[(key >> 32) % bucket_count];
    for (Tally &tally : bucket)
        if (tally.key == key)
            return tally;
    Tally &oldest = *std::min_element(bucket.begin(), bucket.end(), [&](auto &a, auto &b) {
        return std::pair(a.expiry > now, a.last) < std::pair(b.expiry > now, b.last);
    });
    evictions += oldest.expiry > now;
    return oldest = {key, now, now, now, 0, 0};
}

bool Rates::admit(const Signature &signature, const Rate &rate, const Ends &ends, Time time,
                  uint32_t thread, uint64_t &evictions) {
    if (rate.count < 0)
        return true;
    const bool is_detection = rate.kind == Rate::Kind::detection;
    const std::array<Host, 2> identity{rate.by_source ? ends.source : ends.destination,
                                       Host{is_detection} << 64 | uint64_t{signature.gid} << 32 |
                                           signature.id};
    const uint64_t key = XXH3_64bits_withSeed(identity.data(), sizeof identity, _seed) | 1;
    const int64_t now = time / second;

    const std::lock_guard lock(_mutex);
    Tally &shared = find(key, now, evictions);
    // On a capture, threads may be far apart in time. One that lags by a whole period counts alone.
    const bool lags = now < shared.start - rate.seconds;
    Tally &tally = lags ? find(key + 2 * (uint64_t{thread} + 1), now, evictions) : shared;
    if (now - tally.start >= rate.seconds) {
        tally.previous = now - tally.last > rate.seconds ? 0 : tally.count;
        tally.start = now;
        tally.count = 0;
    }
    ++tally.count;
    tally.last = std::max(tally.last, now);
    tally.expiry = tally.last + rate.seconds + 1;

    switch (rate.kind) {
    case Rate::Kind::detection:
        return std::max(tally.count, tally.previous) > rate.count;
    case Rate::Kind::limit:
        return tally.count <= rate.count;
    case Rate::Kind::both:
        return tally.count == rate.count;
    default:
        if (tally.count < rate.count)
            return false;
        tally.start = now;
        tally.count = 0;
        return true;
    }
}

} // namespace weir::rules
