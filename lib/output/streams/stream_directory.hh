// A directory of stream files, named as tcpflow names them.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include <sys/uio.h>

#include "base/file.hh"
#include "output/sink/fault.hh"
#include "output/sink/file_sink.hh"
#include "weir/packet.hh"

namespace weir::output {

/// Any thread may call it. Whatever touches the disk throws `std::runtime_error`.
class StreamDirectory {
  public:
    struct Counts {
        uint64_t files = 0;
        uint64_t bytes = 0;
        uint64_t holes = 0;
    };

    /// An open stream file.
    struct File {
        std::string name;
        weir::File descriptor;
    };

    static constexpr const char *hole_list_name = "holes.jsonl";

    /// Checks that the directory can be written or created, and changes nothing.
    explicit StreamDirectory(std::string path);

    Counts counts() const;
    bool holds_streams() const;

    /// Creates the directory, with its parents. The first file does so too.
    void start();

    /// Creates the file for what end `sender` of `key` sends. The first file of a connection sets
    /// `number` to one that neither direction has used, and the second takes the same.
    File create(const FlowKey &key, uint8_t sender, std::optional<uint32_t> &number);
    File reopen(const FlowKey &key, uint8_t sender, uint32_t number) const;
    /// Writes the pieces end to end, and uses them up.
    void write(const File &file, uint64_t offset, iovec *pieces, size_t count);
    /// Takes back the `size` bytes that this run has written to a file.
    void empty(const File &file, uint64_t size);

    void list_hole(const std::string &file_name, uint64_t offset, uint64_t length);
    void flush();
    /// See `Sink::reopen`.
    void reopen_hole_list();

  private:
    void start_locked();
    void flush_locked();
    uint32_t free_number(const FlowKey &key);
    std::string path_of(const std::string &name) const { return _path + "/" + name; }

    /// The last number given to a tuple that has been reused.
    struct Hint {
        uint64_t tuple_hash = 0;
        uint32_t number = 0;
    };

    std::string _path;
    weir::File _directory;
    Counts _counts;
    std::array<Hint, 256> _hints;
    std::optional<FileSink> _hole_list;
    RecordBatch _holes; ///< holes that are not in the list yet
    mutable std::mutex _mutex;
};

} // namespace weir::output
