#include "capture/dealer.hh"

#include <thread>

namespace weir::capture {

Dealer::Dealer(Timeline &timeline, unsigned threads, const DecodeOptions &decoding)
    : _timeline(timeline), _cursors(threads), _steering(decoding, threads) {
    for (Slot &slot : _slots)
        slot.block.hands.resize(threads);
    // What came with the file's header.
    parse();
    ++_claimed;
    deal();
}

bool Dealer::release(unsigned thread) {
    Slot &slot = _slots[_cursors[thread].number++ % _slots.size()];
    if (--slot.holders != 0)
        return false;
    slot.block.memory.reset();
    ++_released;
    return true;
}

// It is held for a few microseconds, and a sleep costs more than that.
std::unique_lock<std::mutex> Dealer::lock() {
    constexpr int tries = 100;
    for (int i = 0; i < tries; ++i) {
        if (_mutex.try_lock())
            return {_mutex, std::adopt_lock};
        std::this_thread::yield();
    }
    return std::unique_lock(_mutex);
}

Dealer::Step Dealer::read(unsigned thread) {
    std::unique_lock turn = lock();
    if (_ended || _claimed - _released == _slots.size())
        return Step::held_up;
    Slot &slot = _slots[_claimed % _slots.size()];
    if (!_timeline.reserve(slot.extent))
        return thread == 0 && _claimed == _dealt ? read_in_turn() : Step::held_up;
    ++_claimed;

    turn.unlock();
    slot.extent.load();
    turn = lock();

    slot.loaded = true;
    while (std::exchange(_slots[_dealt % _slots.size()].loaded, false)) {
        _timeline.append(_slots[_dealt % _slots.size()].extent);
        parse();
        deal();
    }
    return Step::more;
}

Dealer::Step Dealer::read_in_turn() {
    const Supply supply = _timeline.refill();
    if (supply == Supply::waiting)
        return Step::waiting;
    _ended = supply == Supply::ended;
    parse();
    if (!_frames.empty()) {
        ++_claimed;
        deal();
    }
    return Step::more;
}

void Dealer::parse() {
    _frames.clear();
    while (_timeline.next(_frames.emplace_back())) {
    }
    _frames.pop_back();
}

void Dealer::deal() {
    Slot &slot = _slots[_dealt % _slots.size()];
    Block &block = slot.block;
    _steering.steer(_frames, _threads);
    for (std::vector<Block::Card> &hand : block.hands)
        hand.clear();
    block.stamps.resize(_frames.size());
    for (uint32_t position = 0; position < _frames.size(); ++position) {
        block.hands[_threads[position]].push_back({_frames[position], position});
        block.stamps[position] = _frames[position].time;
    }
    block.memory.reset(_timeline.lend(), [](Chunk *chunk) { chunk->release(); });
    slot.holders = _cursors.size();
    ++_dealt;
}

} // namespace weir::capture
