// A directory that holds each content once, under its SHA-256, and the caps on its size.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "base/content_store.hh"
#include "base/file.hh"
#include "output/sink/fault.hh"

namespace weir::output {

struct DirectoryLimits {
    uint64_t bytes = 10240 * mebibyte;
    uint64_t files = 500'000;
};

/// Any thread may call it. It keeps a list of its contents in memory, so that a thread that
/// carries packets can decide what is stored without waiting for the disk.
class ContentDirectory {
  public:
    /// A file counts for a whole number of these.
    static constexpr uint64_t block_size = 4096;
    static constexpr uint64_t space_for(uint64_t size) {
        return (size + block_size - 1) / block_size * block_size;
    }

    /// Checks that the directory can be written or created, counts what it holds, and changes
    /// nothing. `warn` is told when a cap first refuses a content.
    ContentDirectory(std::string path, DirectoryLimits limits, FaultHandler warn);

    // These do not touch the disk.

    const std::string &path() const { return _path; }
    /// The space of the stored files, and that which is reserved.
    uint64_t used() const { return _used; }
    /// Counts bytes of an unfinished content under the cap. False if there is no room.
    bool reserve(uint64_t space);
    void release(uint64_t space) { _used -= space; }
    bool has(const Sha256 &digest) const;
    /// Lists a content whose space is reserved, and which must then be `store`d. It takes over
    /// the reservation, unless the result is `file_cap`.
    StoreResult admit(const Sha256 &digest, uint64_t space);
    /// Takes back `admit`, for a content that could not be written.
    void withdraw(const Sha256 &digest);
    /// Warns, unless it has done so for this reason since the last `count`.
    void note_refusal(StoreResult reason);

    // These throw `std::runtime_error`.

    /// Counts again what the directory holds.
    void count();
    /// Creates the directory, with its parents. The calls below do so too.
    void start();
    /// A file without a name, which is gone once it is closed or the process is killed.
    File make_temporary();
    /// Unless the content is there already, `write` fills a temporary file, which then gets its name.
    void store(const Sha256 &digest, uint64_t size, const std::function<void(const File &)> &write);

  private:
    struct Entry {
        uint64_t space;
        bool is_written;
    };

    const std::string _path;
    const DirectoryLimits _limits;
    const FaultHandler _warn;
    std::atomic<uint64_t> _used = 0;
    std::atomic<unsigned> _warned = 0; ///< a bit for each `StoreResult`
    std::mutex _start_mutex;
    File _directory;
    std::shared_mutex _disk_mutex; ///< `count` holds it alone, so that no file is added meanwhile

    mutable std::mutex _mutex; ///< for all that follows
    std::map<Sha256, Entry> _contents;
    uint64_t _listed_space = 0; ///< of those and of the other files
    uint64_t _other_files = 0;
};

} // namespace weir::output
