// A directory with a capture file for each of some flows, and the cap on its size.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "base/file.hh"
#include "output/sink/fault.hh"
#include "weir/bytes.hh"

namespace weir::output {

/// Any thread may call it.
class CaptureDirectory {
  public:
    /// What a file counts for besides its packets: its header, and the rest of its last block.
    static constexpr uint64_t file_overhead = 4096;

    /// Checks that the directory can be written or created, counts what it holds, and changes
    /// nothing. `warn` is told when the cap first refuses packets.
    CaptureDirectory(std::string path, uint64_t cap, FaultHandler warn);

    // These do not touch the disk.

    /// A name, without its ending, that no file had when the directory was last counted.
    std::string free_name(Time start, uint64_t flow_id) const;
    std::string path_of(const std::string &name) const { return _path + "/" + name + ".pcap"; }
    /// Counts bytes under the cap. False if there is no room.
    bool reserve(uint64_t bytes);
    uint64_t used() const { return _used; }

    // These throw `std::system_error`.

    /// Counts the files again, since some may have been removed.
    void count();
    /// Creates the directory, with its parents. `append` does so too.
    void start();
    /// Adds pcap records to a file, which it creates if need be. After a failure the file still ends
    /// with a whole record.
    void append(const std::string &name, uint16_t link, std::string_view records);

  private:
    const std::string _path;
    const uint64_t _cap;
    const FaultHandler _warn;
    std::atomic<uint64_t> _used = 0;
    std::atomic<bool> _has_warned = false;
    mutable std::mutex _names_mutex;
    std::set<std::string> _taken_names;
    std::mutex _start_mutex;
    File _directory;
};

} // namespace weir::output
