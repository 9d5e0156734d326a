// Makes the engines that share one capture keep time, and number their flows, as one engine would.
//
// The capture comes in blocks. An engine gets only its own frames of a block, but all of its
// timestamps. The last engine to finish a block numbers the flows that started in it. No engine
// waits for that: a record of a flow without a number is held back until it has one.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "weir/flow.hh"
#include "weir/packet.hh"
#include "weir/per_flow.hh"

namespace weir {

class Lockstep;

/// The most blocks that may have been begun, and not yet ended by every engine.
constexpr size_t max_open_blocks = 32;

/// One engine's part. Only that engine's thread calls it.
class alignas(64) Follower {
  public:
    Follower(Lockstep &lockstep, uint32_t capacity) : _lockstep(lockstep), _numbers(capacity) {}

    /// `stamps` has the time of each frame, and lasts until `end_block`.
    void begin_block(const std::vector<Time> &stamps);
    /// Where in the block the frames lie that the engine is about to get.
    void expect(const uint32_t *positions) { _expected = positions; }
    /// Has each of those frames fetched from memory during the work on the one before it.
    void fetch_ahead(const Frame *frames, size_t count) {
        _unfetched = frames + 1;
        _frames_end = frames + count;
    }
    /// Calls `observe` with the times of the other engines' frames before the next expected one.
    template <typename Observe>
    void catch_up(Observe &&observe) {
        if (_unfetched < _frames_end)
            fetch(_unfetched++->bytes);
        pass_to(*_expected++, observe);
        _position += _position < _size;
    }
    /// The same for the rest of the block.
    template <typename Observe>
    void run_out(Observe &&observe) {
        pass_to(_size, observe);
    }
    void end_block();

    /// The latest frame has started a flow.
    void note_birth(const Flow &flow, uint32_t slot) {
        _births[_block % rounds].push_back({flow.serial, 0, slot, _position});
    }
    /// The number that one engine would have given this flow, if that is known yet.
    std::optional<uint64_t> number_of(const Flow &flow, uint32_t slot) const {
        return flow.serial <= _numbered ? std::optional(_numbers[slot]) : std::nullopt;
    }
    /// Takes in the numbers that are ready. `end_block` does this too.
    void collect();
    /// Calls `take` with the number of a flow that has none yet, even if the flow ends first.
    void when_numbered(uint64_t serial, std::function<void(uint64_t)> take);

  private:
    friend class Lockstep;
    /// One more, for packets that a graph makes between two blocks.
    static constexpr size_t rounds = max_open_blocks + 1;

    struct Birth {
        uint64_t serial;
        uint64_t number; ///< written by whichever engine ends the block last
        uint32_t slot;
        uint32_t position;
    };
    struct Request {
        uint64_t serial;
        std::function<void(uint64_t)> take;
    };

    template <typename Observe>
    void pass_to(uint32_t position, Observe &observe) {
        for (position = std::min(position, _size); _position < position; ++_position)
            observe(_stamps[_position]);
    }
    static void fetch(Bytes bytes);
    void collect(std::vector<Birth> &births);

    Lockstep &_lockstep;
    const Time *_stamps = nullptr;
    const uint32_t *_expected = nullptr;
    const Frame *_unfetched = nullptr;
    const Frame *_frames_end = nullptr;
    uint32_t _size = 0;
    uint32_t _position = 0;
    uint64_t _block = 0;     ///< the present one, or else the next
    uint64_t _collected = 0; ///< blocks
    uint64_t _numbered = 0;  ///< the highest serial that has its number
    PerFlow<uint64_t> _numbers;
    std::vector<Request> _requests;
    std::array<std::vector<Birth>, rounds> _births;
};

class Lockstep {
  public:
    /// `capacity` is each engine's, in flows.
    Lockstep(unsigned engines, uint32_t capacity);

    Follower &follower(unsigned engine) { return _followers[engine]; }
    /// Numbers every flow that has started. The engines must stand still.
    void settle();

  private:
    friend class Follower;
    void arrive(uint64_t block);
    void number(uint64_t block);

    std::deque<Follower> _followers;
    std::array<std::atomic<unsigned>, Follower::rounds> _arrivals{};
    std::atomic<uint64_t> _numbered{0}; ///< blocks
    uint64_t _flows = 0;
    std::vector<uint64_t> _before; ///< by position: the flows that started earlier
};

} // namespace weir
