// Makes the engines that share one capture keep time as one engine would.
//
// The capture comes in blocks. An engine gets only its own frames of a block, but all of its
// timestamps. No engine waits for another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "weir/packet.hh"

namespace weir::engine {

/// The most blocks that may have been begun, and not yet ended by every engine.
constexpr size_t max_open_blocks = 32;

/// One engine's place in the capture. Only that engine's thread calls it.
class alignas(64) Follower {
  public:
    /// `stamps` has the time of each frame, and lasts until `end_block`.
    void begin_block(const std::vector<Time> &stamps) {
        _stamps = stamps.data();
        _size = stamps.size();
    }
    /// Where in the block the frames lie that the engine is about to get.
    void expect(const uint32_t *positions) { _expected = positions; }
    /// Makes `catch_up` prefetch each of these frames while the one before it is processed.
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
    /// Calls `observe` with the times of all frames that are left in the block.
    template <typename Observe>
    void run_out(Observe &&observe) {
        pass_to(_size, observe);
    }
    void end_block() { _size = _position = 0; }

  private:
    template <typename Observe>
    void pass_to(uint32_t position, Observe &observe) {
        for (position = std::min(position, _size); _position < position; ++_position)
            observe(_stamps[_position]);
    }
    static void fetch(Bytes bytes);

    const Time *_stamps = nullptr;
    const uint32_t *_expected = nullptr;
    const Frame *_unfetched = nullptr;
    const Frame *_frames_end = nullptr;
    uint32_t _size = 0;
    uint32_t _position = 0;
};

} // namespace weir::engine
