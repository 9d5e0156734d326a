#include "output/file_kind.hh"

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <tuple>

namespace weir {
namespace {

bool is_log(std::string_view start) {
    constexpr const char *first_lines[] = {
        R"({"timestamp":"*)",                           // EVE
        R"({"ts":*)",                                   // conn.log as JSON
        R"({"file":"*)",                                // the list of holes in stream files
        "#separator *",                                 // conn.log
        "[01][0-9]/[0-3][0-9]-[0-2][0-9]:[0-5][0-9]:*", // alert_fast
    };
    const std::string text(start);
    return std::any_of(std::begin(first_lines), std::end(first_lines),
                       [&](const char *line) { return fnmatch(line, text.c_str(), 0) == 0; });
}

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

std::string start_at(const File &file, off_t offset) {
    std::string bytes(64, '\0');
    bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), offset), 0));
    return bytes;
}

/// Half a record that ends with a page is cut off. Any other last line is somebody's own, and gets
/// a newline.
void mend_lines(const File &log, const File &contents, off_t size) {
    const off_t whole = end_of_last_line(contents, size);
    if (whole == size)
        return;
    const bool is_record = is_log(start_at(contents, 0)) ||
                           (whole != 0 && start_at(contents, whole).rfind("{\"", 0) == 0);
    if (!is_record || size % getpagesize() != 0 || ftruncate(log.get(), whole) != 0)
        std::ignore = write(log.get(), "\n", 1);
}

} // namespace

const FileKind log_kind{"log", is_log, mend_lines};

} // namespace weir
