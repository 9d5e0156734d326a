// An open file, and the words for what went wrong with one.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace weir {

/// Is told, in one line, why output cannot go on.
using FaultHandler = std::function<void(const std::string &message)>;

/// `errno` as an exception, whose text reads "cannot ACTION PATH: REASON".
inline std::system_error file_error(const char *action, const std::string &path) {
    const int code = errno;
    return {code, std::generic_category(), std::string("cannot ") + action + " " + path};
}

/// Owns a file descriptor, or holds the -1 of a failed call.
class Descriptor {
  public:
    explicit Descriptor(int fd) : _fd(fd) {}
    Descriptor(Descriptor &&other) noexcept : _fd(std::exchange(other._fd, -1)) {}
    Descriptor &operator=(Descriptor &&other) = delete;
    ~Descriptor() {
        if (_fd >= 0)
            ::close(_fd);
    }

    explicit operator bool() const { return _fd >= 0; }
    int get() const { return _fd; }

  private:
    int _fd;
};

} // namespace weir
