#include "output/torn_line.hh"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <string>
#include <thread>
#include <tuple>

namespace weir {
namespace {

/// Just past the last newline in the first `size` bytes, or 0. It is `size` if they cannot be read.
off_t end_of_last_line(const File &file, off_t size) {
    char block[4096];
    for (off_t end = size; end > 0;) {
        const off_t count = std::min<off_t>(end, sizeof block);
        end -= count;
        if (pread(file.get(), block, count, end) != count)
            return size;
        if (const size_t at = std::string_view(block, count).rfind('\n');
            at != std::string_view::npos)
            return end + at + 1;
    }
    return 0;
}

size_t whole_lines(std::string_view bytes) {
    return bytes.rfind('\n') + 1;
}

void mend_lines(const File &log, const File &contents, off_t size) {
    const off_t whole = end_of_last_line(contents, size);
    if (whole != size && (size % getpagesize() != 0 || ftruncate(log.get(), whole) != 0))
        std::ignore = write(log.get(), "\n", 1);
}

} // namespace

const Framing line_framing{whole_lines, mend_lines};

// It waits for a mending in hand, but not for ever on somebody else's lock.
void announce_writer(const File &log) {
    persist([&] { return flock(log.get(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK; });
}

bool mend_if_alone(const File &log, const Framing &framing) {
    if (flock(log.get(), LOCK_EX | LOCK_NB) != 0)
        return false;
    if (const off_t size = lseek(log.get(), 0, SEEK_END); size > 0)
        framing.mend(log, open_again(log, O_RDONLY), size);
    return true;
}

File open_again(const File &log, int flags) {
    return File(open(("/proc/self/fd/" + std::to_string(log.get())).c_str(), flags | O_CLOEXEC));
}

void persist(const std::function<bool()> &attempt) {
    using namespace std::chrono_literals;
    for (auto pause = 100us; !attempt() && pause < 500ms; pause *= 2)
        std::this_thread::sleep_for(pause);
}

} // namespace weir
