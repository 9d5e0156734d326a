#include "output.hh"
#include <cstdio>
#include <poll.h>
#include <unistd.h>
#include "diagnostics.hh"

namespace runner {

void fail_to_write(const String &name) {
    const String reason = strerror(errno);
    fail("weir: cannot write to " + name + ": " + reason);
}

bool write_all(int fd, std::string_view bytes, const String &name) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno == EAGAIN) {
            pollfd writable{fd, POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            fail_to_write(name);
            return false;
        }
    }
    return true;
}

bool print(const String &text) {
    // What elements have written through stdio comes first.
    if (fflush(stdout) == 0)
        return write_all(STDOUT_FILENO, view(text), stdout_name);
    fail_to_write(stdout_name);
    return false;
}

} // namespace runner
