// Decompresses a file or a pipe with libarchive.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/file.hh"
#include "weir/bytes.hh"

struct archive;

namespace weir::io::capture {

/// libarchive waits for its input, so it runs on a thread of its own and its output comes through
/// a socket. Data that is not compressed comes through as it is.
class Decompressor {
  public:
    /// `start` is what has already been read from `source`, which must outlast this. Throws
    /// `std::system_error`.
    Decompressor(int source, Bytes start);
    ~Decompressor();

    /// Read the data from this.
    int descriptor() const { return _reading_end.get(); }
    /// Once the data has ended: why it ended early, or nothing if it did not.
    std::string fault() const;
    /// How many bytes it has read from `source`.
    uint64_t consumed() const { return _consumed; }

  private:
    void run();
    std::string copy_data(archive *reader);
    ssize_t read_compressed(archive *reader, const void **data);
    bool deliver(Bytes data);
    bool fails_gzip_check(uint32_t crc, uint32_t size) const;

    int _source;
    weir::File _reading_end;
    weir::File _writing_end;
    std::vector<uint8_t> _input;
    size_t _unsupplied;             ///< bytes at the start of `_input`
    std::array<uint8_t, 8> _last{}; ///< of the bytes that libarchive has been given
    std::atomic<uint64_t> _consumed{0};
    mutable std::mutex _mutex;
    std::string _fault;
    std::thread _thread;
};

} // namespace weir::io::capture
