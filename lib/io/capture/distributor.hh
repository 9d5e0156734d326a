// Distributes one capture to several threads, which also share the reading of it.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "io/capture/timeline.hh"
#include "engine/core/lockstep.hh"
#include "io/threads/steering.hh"

namespace weir::io::capture {

/// A piece of the capture, as one read gave it.
struct Block {
    /// A compact form of `Frame`, since it is passed from one core to another.
    struct FrameDescriptor {
        uint32_t offset; ///< from `base`
        uint32_t wire_length;
        uint32_t size;
        uint32_t position; ///< in the block
        uint16_t link;
    };

    Frame frame_of(const FrameDescriptor &descriptor) const {
        return {{base + descriptor.offset, descriptor.size},
                stamps[descriptor.position],
                descriptor.wire_length,
                descriptor.link};
    }

    const uint8_t *base = nullptr;
    std::vector<std::vector<FrameDescriptor>> frames_by_thread; ///< each thread's frames
    std::vector<Time> stamps;                                   ///< of every frame
    std::shared_ptr<const void> memory;                         ///< keeps the frames' bytes
};

/// A thread that has no block to work on reads the next one, so the least busy thread does the
/// reading. Several threads can prefetch parts of an uncompressed file at once (see `prefetch_headers`). They
/// take turns only to parse the records and assign them to threads.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads off one cache line
class Distributor {
  public:
    /// `memory_cap` is the process's, or 0. What is read ahead takes about 3% of it at most.
    Distributor(Timeline &timeline, unsigned threads, const DecodeOptions &decoding,
                uint64_t memory_cap);

    /// The block that `thread` has to work on; null if there is none yet.
    const Block *next(unsigned thread) const {
        const uint64_t number = _cursors[thread].number;
        return number < _distributed ? &_slots[number % _slots.size()].block : nullptr;
    }
    /// Call when `thread` has finished the block from `next`. Returns whether all threads now have.
    bool release(unsigned thread);

    enum class Step : uint8_t {
        more,    ///< progress was made
        held_up, ///< by another thread, or by the end of the input
        waiting  ///< see `ReadResult::waiting`
    };
    /// Only thread 0 reads pipes and compressed files, so only it is ever `waiting`.
    Step read(unsigned thread);
    /// Whether `thread` should `read_ahead` before its next block. Threads that all ran out at once
    /// would wait for each other to distribute.
    bool runs_low(unsigned thread) const {
        const uint64_t distributed = _distributed;
        return _is_mapped && _claimed == distributed &&
               distributed - _cursors[thread].number <= low_water;
    }
    /// Like `read`, but only from a mapping. Returns whether it did.
    bool read_ahead(unsigned thread);
    /// A number that changes whenever a thread that got `Step::held_up` should try again.
    uint64_t progress() const { return _distributed + _released + _ended; }
    /// Whether the input has ended, and every thread has had all of it.
    bool finished() const { return _ended && _released == _distributed; }

  private:
    static constexpr uint64_t low_water = 2; ///< blocks

    struct alignas(64) Slot {
        Block block;
        Bytes part;
        bool skimmed = false;
        std::atomic<unsigned> holders{0};
    };
    struct alignas(64) Cursor {
        uint64_t number = 0;
        /// Scratch space, which stays in its own thread's cache.
        std::vector<Frame> frames;
        std::vector<uint8_t> threads;
        Block draft;
    };

    std::unique_lock<std::mutex> lock();
    bool has_room() const { return !_ended && _claimed - _released < _lead; }
    bool read_part(unsigned thread, std::unique_lock<std::mutex> &turn);
    Step read_in_turn();
    void distribute(Cursor &own);

    Timeline &_timeline;
    bool _may_map;
    uint64_t _lead; ///< in blocks: how far the fastest thread may get ahead
    std::vector<Cursor> _cursors;
    std::array<Slot, max_open_blocks> _slots;
    alignas(64) std::atomic<uint64_t> _distributed{0};
    std::atomic<uint64_t> _released{0};
    std::atomic<uint64_t> _claimed{0};
    std::atomic<bool> _ended{false};
    std::atomic<bool> _is_mapped{false}; ///< the last block came from a mapping

    alignas(64) std::mutex _mutex; ///< for the timeline, and for all that follows
    Steering _steering;
};

} // namespace weir::io::capture
