#include "capture/dealer.hh"

#include "threads/spin.hh"

namespace weir::capture {

Dealer::Dealer(Timeline &timeline, unsigned threads, const DecodeOptions &decoding)
    : _timeline(timeline), _cursors(threads), _steering(decoding, threads) {
    for (Slot &slot : _slots)
        slot.block.hands.resize(threads);
    // What came with the file's header.
    ++_claimed;
    deal(_cursors[0]);
}

bool Dealer::release(unsigned thread) {
    Slot &slot = _slots[_cursors[thread].number++ % _slots.size()];
    if (--slot.holders != 0)
        return false;
    slot.block.memory.reset();
    ++_released;
    return true;
}

// It is held for some microseconds, and a sleep costs more than that.
std::unique_lock<std::mutex> Dealer::lock() {
    if (spin_until([this] { return _mutex.try_lock(); }))
        return {_mutex, std::adopt_lock};
    return std::unique_lock(_mutex);
}

Dealer::Step Dealer::read(unsigned thread) {
    std::unique_lock turn = lock();
    if (_ended || _claimed - _released == _slots.size())
        return Step::held_up;
    Slot &slot = _slots[_claimed % _slots.size()];
    slot.part = _timeline.reserve();
    if (slot.part.empty())
        return thread == 0 && _claimed == _dealt ? read_in_turn() : Step::held_up;
    ++_claimed;

    turn.unlock();
    Mapping::load(slot.part);
    turn = lock();

    slot.loaded = true;
    while (std::exchange(_slots[_dealt % _slots.size()].loaded, false)) {
        _timeline.append(_slots[_dealt % _slots.size()].part);
        deal(_cursors[thread]);
    }
    return Step::more;
}

Dealer::Step Dealer::read_in_turn() {
    const Supply supply = _timeline.refill();
    if (supply == Supply::waiting)
        return Step::waiting;
    if (supply == Supply::ended) {
        _ended = true;
    } else {
        ++_claimed;
        deal(_cursors[0]);
    }
    return Step::more;
}

void Dealer::deal(Cursor &own) {
    auto &[_, frames, threads] = own;
    frames.clear();
    while (_timeline.next(frames.emplace_back())) {
    }
    frames.pop_back();
    _steering.steer(frames, threads);

    Slot &slot = _slots[_dealt % _slots.size()];
    Block &block = slot.block;
    for (std::vector<Block::Card> &hand : block.hands)
        hand.clear();
    block.stamps.resize(frames.size());
    block.base = frames.empty() ? nullptr : frames.front().bytes.data;
    for (uint32_t position = 0; position < frames.size(); ++position) {
        const Frame &frame = frames[position];
        block.hands[threads[position]].push_back(
            {static_cast<uint32_t>(frame.bytes.data - block.base), frame.wire_length,
             frame.bytes.size, position, frame.link});
        block.stamps[position] = frame.time;
    }
    block.memory = _timeline.share();
    slot.holders = _cursors.size();
    ++_dealt;
}

} // namespace weir::capture
