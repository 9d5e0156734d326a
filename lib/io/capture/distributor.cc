#include "io/capture/distributor.hh"

#include "base/spin.hh"

namespace weir::io::capture {
namespace {

/// What is mapped beyond the open blocks, at their two ends.
constexpr uint64_t margins = Window::size + Window::huge_page;
constexpr uint64_t least_lead = 4;

} // namespace

// The read-ahead gets a small fixed share of the memory cap. The engines cannot evict it, and it
// changes faster than they check the resident set.
Distributor::Distributor(Timeline &timeline, unsigned threads, const DecodeOptions &decoding,
                         uint64_t memory_cap)
    : _timeline(timeline), _cursors(threads), _steering(decoding, threads) {
    const uint64_t room = memory_cap == 0 ? UINT64_MAX : memory_cap / 32;
    _may_map = room >= margins + least_lead * Input::part_size;
    _lead = std::clamp<uint64_t>(_may_map ? (room - margins) / Input::part_size
                                          : room / Buffer::default_chunk_size,
                                 least_lead, _slots.size());
    // Distribute the frames that were read together with the file's header.
    ++_claimed;
    distribute(_cursors[0]);
}

bool Distributor::release(unsigned thread) {
    Slot &slot = _slots[_cursors[thread].number++ % _slots.size()];
    if (--slot.holders != 0)
        return false;
    slot.block.memory.reset();
    ++_released;
    return true;
}

// Spins before it blocks, since the mutex is held for only microseconds and a sleep costs more.
std::unique_lock<std::mutex> Distributor::lock() {
    if (spin_until([this] { return _mutex.try_lock(); }))
        return {_mutex, std::adopt_lock};
    return std::unique_lock(_mutex);
}

Distributor::Step Distributor::read(unsigned thread) {
    std::unique_lock turn = lock();
    if (!has_room())
        return Step::held_up;
    if (read_part(thread, turn))
        return Step::more;
    return thread == 0 && _claimed == _distributed ? read_in_turn() : Step::held_up;
}

bool Distributor::read_ahead(unsigned thread) {
    std::unique_lock turn(_mutex, std::try_to_lock);
    return turn && has_room() && read_part(thread, turn);
}

bool Distributor::read_part(unsigned thread, std::unique_lock<std::mutex> &turn) {
    Slot &slot = _slots[_claimed % _slots.size()];
    slot.part = _may_map ? _timeline.reserve() : Bytes{};
    _is_mapped = !slot.part.empty();
    if (slot.part.empty())
        return false;
    ++_claimed;
    const RecordLayout record_layout = _timeline.record_layout();

    turn.unlock();
    prefetch_headers(slot.part, record_layout);
    turn = lock();

    slot.skimmed = true;
    while (std::exchange(_slots[_distributed % _slots.size()].skimmed, false)) {
        _timeline.append(_slots[_distributed % _slots.size()].part);
        distribute(_cursors[thread]);
    }
    return true;
}

Distributor::Step Distributor::read_in_turn() {
    const ReadResult read_result = _timeline.refill();
    if (read_result == ReadResult::waiting)
        return Step::waiting;
    if (read_result == ReadResult::ended) {
        _ended = true;
    } else {
        ++_claimed;
        distribute(_cursors[0]);
    }
    return Step::more;
}

void Distributor::distribute(Cursor &own) {
    auto &[_, frames, threads, block] = own;
    frames.clear();
    while (_timeline.next(frames.emplace_back())) {
    }
    frames.pop_back();
    _steering.steer(frames, threads);

    block.frames_by_thread.resize(_cursors.size());
    for (std::vector<Block::FrameDescriptor> &thread_frames : block.frames_by_thread)
        thread_frames.clear();
    block.stamps.resize(frames.size());
    block.base = frames.empty() ? nullptr : frames.front().bytes.data;
    for (uint32_t position = 0; position < frames.size(); ++position) {
        const Frame &frame = frames[position];
        Block::FrameDescriptor &descriptor =
            block.frames_by_thread[threads[position]].emplace_back();
        descriptor.offset = frame.bytes.data - block.base;
        descriptor.wire_length = frame.wire_length;
        descriptor.size = frame.bytes.size;
        descriptor.position = position;
        descriptor.link = frame.link;
        block.stamps[position] = frame.time;
    }
    // The block is built in private memory and then copied. Other cores have the slot's cache
    // lines, and one bulk copy regains them faster than many scattered stores.
    Slot &slot = _slots[_distributed % _slots.size()];
    slot.block = block;
    slot.block.memory = _timeline.share();
    slot.holders = _cursors.size();
    ++_distributed;
}

} // namespace weir::io::capture
