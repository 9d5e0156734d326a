// The file in which one SpoolBody keeps the bytes of all of its replies. Any thread may use it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/file.hh"
#include "proxy/core/offload.hh"
#include "weir/slices.hh"

namespace weir::proxy {

/// It has no name, so no other process can open it, and it goes when this one does.
class SpoolFile : public std::enable_shared_from_this<SpoolFile> {
  public:
    static constexpr size_t extent_size = 128 << 10;

    /// A part of the file, which is freed when this is destroyed.
    class Extent {
      public:
        Extent(std::shared_ptr<SpoolFile> file, uint64_t offset)
            : _file(std::move(file)), _offset(offset) {}
        Extent(const Extent &) = delete;
        Extent &operator=(const Extent &) = delete;
        ~Extent() { _file->free(_offset); }

        /// These two wait for the disk, and return an `errno` or 0. The bytes must fill the extent.
        int write(const Slices &bytes) const;
        int read(Slices &bytes) const;

      private:
        std::shared_ptr<SpoolFile> _file;
        uint64_t _offset;
    };

    /// Throws `std::system_error`.
    SpoolFile(const std::string &directory, uint64_t capacity);

    /// Null if the file is at its capacity.
    std::shared_ptr<Extent> allocate();
    /// Has a worker give the space of freed extents back to the file system.
    void clean();
    uint64_t size() const { return _used * extent_size; }

    /// Says how long an extent took from the call until it was written.
    void note_write(Time duration, Time now);
    /// The bytes that one reply can have written in a second, at the disk's present load.
    uint64_t rate(Time now) const;

  private:
    void free(uint64_t offset);
    void give_space_back();
    bool has_free_space() const;

    File _file;
    const uint64_t _max_extents;
    std::mutex _mutex;
    uint64_t _end = 0;
    /// The offsets of free extents, and of those whose space the file system has not got back yet.
    std::vector<uint64_t> _free;
    std::vector<uint64_t> _stale;
    bool _is_cleaning = false;
    std::atomic<uint64_t> _used = 0;
    std::atomic<Time> _write_time = 0;
    std::atomic<Time> _written_at = 0;
};

/// A slow disk must not hold up the workers that compress.
Workers &disk_workers();

} // namespace weir::proxy
