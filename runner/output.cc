#include "output.hh"
#include <algorithm>
#include <climits>
#include <cstdio>
#include <unistd.h>
#include "diagnostics.hh"
#include "output/sink/shutdown.hh"

namespace runner {

void fail_to_write(const String &name) {
    const String reason = strerror(errno);
    fail("weir: cannot write to " + name + ": " + reason);
}

bool write_all(int fd, std::string_view bytes, const String &name) {
    while (!bytes.empty()) {
        if (!weir::output::wait_until_writable(fd)) {
            fail("weir: gave up writing to " + name + ", since its reader takes nothing");
            return false;
        }
        // A pipe that is writable has room for this much, so the call cannot block.
        const ssize_t written = write(fd, bytes.data(), std::min<size_t>(bytes.size(), PIPE_BUF));
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno != EAGAIN && errno != EINTR) {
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
