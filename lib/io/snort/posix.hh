// Errors, time and mappings, for both ends of the link.
#pragma once

#include <string>

#include "base/unix_socket.hh"
#include "io/snort/protocol.hh"

namespace weir::io::snort {

/// Throws `std::system_error` for `errno`.
[[noreturn]] void throw_errno(const std::string &what);

Time steady_now();
/// A descriptor that is readable once in each period. With a period of 0, it never is.
File start_ticks(Time period);

/// One descriptor that is readable whenever any of several is.
class Poller {
  public:
    Poller();

    int descriptor() const { return _epoll.get(); }
    /// Closing the descriptor ends the watch.
    void watch(int descriptor);
    /// Returns when one is readable, or after `span`.
    void wait(Time span) const;

  private:
    File _epoll;
};

/// A range of addresses, in which parts of files can be mapped. Failures throw.
class Area {
  public:
    explicit Area(size_t size, size_t alignment = 1);
    Area(const Area &) = delete;
    Area &operator=(const Area &) = delete;
    ~Area();

    void map(size_t offset, size_t size, int file, size_t file_offset = 0);
    /// Replaces pages with copies that no other process can change.
    void unshare(size_t offset, size_t size);

    uint8_t *data() const { return _data; }
    size_t size() const { return _size; }

  private:
    void *_reserved;
    size_t _reserved_size;
    uint8_t *_data;
    size_t _size;
};

} // namespace weir::io::snort
