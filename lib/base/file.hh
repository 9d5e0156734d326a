// An open file or socket.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "weir/namespaces.hh"

namespace weir::base {

/// Owns a descriptor, or holds the -1 of a failed call.
class File {
  public:
    File() = default;
    explicit File(int descriptor) : _descriptor(descriptor) {}
    File(File &&other) noexcept : _descriptor(std::exchange(other._descriptor, -1)) {}
    File &operator=(File &&other) noexcept {
        std::swap(_descriptor, other._descriptor);
        return *this;
    }
    /// Leaves `errno` as it is, since callers report it after a file has gone out of scope.
    ~File() {
        const int error = errno;
        if (_descriptor >= 0)
            ::close(_descriptor);
        errno = error;
    }

    int get() const { return _descriptor; }
    /// Gives the descriptor up without closing it.
    int release() { return std::exchange(_descriptor, -1); }
    explicit operator bool() const { return _descriptor >= 0; }

  private:
    int _descriptor = -1;
};

} // namespace weir::base
