#include "threads/lockstep.hh"

#include <algorithm>
#include <utility>

#include "prefetch.hh"

namespace weir {

void Follower::begin_block(const std::vector<Time> &stamps) {
    _stamps = stamps.data();
    _size = stamps.size();
}

// The processor's own prefetcher takes over after a few lines.
void Follower::fetch(Bytes bytes) {
    const Bytes early = bytes.first(6 * cache_line).after(cache_line);
    prefetch_lines(early.data, early.size);
}

void Follower::end_block() {
    _size = _position = 0;
    _lockstep.arrive(_block++);
    collect();
}

void Follower::when_numbered(uint64_t serial, std::function<void(uint64_t)> take) {
    _requests.push_back({serial, std::move(take)});
}

void Follower::collect() {
    for (const uint64_t ready = _lockstep._numbered; _collected < ready; ++_collected)
        collect(_births[_collected % rounds]);
}

void Follower::collect(std::vector<Birth> &births) {
    if (births.empty())
        return;
    for (const Birth &birth : births)
        _numbers[birth.slot] = birth.number;
    _numbered = births.back().serial;

    const auto answer = [&](const Request &request) {
        if (request.serial > _numbered)
            return false;
        const auto is_older = [&](const Birth &birth) { return birth.serial < request.serial; };
        request.take(std::partition_point(births.begin(), births.end(), is_older)->number);
        return true;
    };
    _requests.erase(std::remove_if(_requests.begin(), _requests.end(), answer), _requests.end());
    births.clear();
}

Lockstep::Lockstep(unsigned engines, uint32_t capacity) {
    for (unsigned engine = 0; engine < engines; ++engine)
        _followers.emplace_back(*this, capacity);
}

// Two blocks are never numbered at once: whoever numbers one has yet to arrive at the next.
void Lockstep::arrive(uint64_t block) {
    std::atomic<unsigned> &arrivals = _arrivals[block % Follower::rounds];
    if (++arrivals < _followers.size())
        return;
    arrivals = 0;
    number(block);
    _numbered = block + 1;
}

// A counting sort by position.
void Lockstep::number(uint64_t block) {
    const auto for_each_birth = [&](auto &&visit) {
        for (Follower &follower : _followers)
            for (Follower::Birth &birth : follower._births[block % Follower::rounds])
                visit(birth);
    };
    _before.clear();
    for_each_birth([&](const Follower::Birth &birth) {
        if (birth.position >= _before.size())
            _before.resize(2 * birth.position + 1);
        ++_before[birth.position];
    });
    for (uint64_t &count : _before)
        count = std::exchange(_flows, _flows + count);
    for_each_birth([&](Follower::Birth &birth) { birth.number = ++_before[birth.position]; });
}

void Lockstep::settle() {
    for (Follower &follower : _followers)
        follower.collect();
    for (uint64_t block = _numbered; block < _numbered + Follower::rounds; ++block) {
        number(block);
        for (Follower &follower : _followers)
            follower.collect(follower._births[block % Follower::rounds]);
    }
}

} // namespace weir
