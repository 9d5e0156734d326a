#include "output/torn_line.hh"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <string>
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

void mend(const File &log) {
    const off_t size = lseek(log.get(), 0, SEEK_END);
    // The same file, whatever has become of its name.
    const std::string path = "/proc/self/fd/" + std::to_string(log.get());
    const off_t whole = end_of_last_line(File(open(path.c_str(), O_RDONLY | O_CLOEXEC)), size);
    if (size <= 0 || whole == size)
        return;
    if (size % getpagesize() != 0 || ftruncate(log.get(), whole) != 0)
        std::ignore = write(log.get(), "\n", 1);
}

} // namespace

void announce_writer(const File &log) {
    flock(log.get(), LOCK_SH | LOCK_NB);
}

void end_on_whole_line(const File &log) {
    if (flock(log.get(), LOCK_EX | LOCK_NB) == 0)
        mend(log);
    announce_writer(log);
}

} // namespace weir
