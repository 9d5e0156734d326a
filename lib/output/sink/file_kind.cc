#include "output/sink/file_kind.hh"

#include <fnmatch.h>

#include <algorithm>
#include <string>
#include <tuple>

namespace weir::output {
namespace {

/// Many programs write JSON lines that start with a time, so each pattern goes on for some fields.
bool is_log(std::string_view start) {
    constexpr const char *starts[] = {
        // EVE
        R"x({"timestamp":"+([-0-9])T+([0-9:.])+0000",?("flow_id":+([0-9]),)"event_type":"*)x",
        // conn.log, as JSON and with tabs
        R"x({"ts":+([-0-9.]),"uid":"C+([[:alnum:]])","id.orig_h":*"conn_state":*)x",
        "#separator *\n#path\tconn\n*",
        // the list of holes in stream files
        R"({"file":"*","offset":+([0-9]),"length":*)",
        // alert_fast
        R"([01][0-9]/[0-3][0-9]-+([0-9:.]) *\[\*\*\] \[*)",
    };
    const std::string text(start);
    return std::any_of(std::begin(starts), std::end(starts), [&](const char *pattern) {
        return fnmatch(pattern, text.c_str(), FNM_EXTMATCH) == 0;
    });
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
    std::string bytes(512, '\0');
    bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), bytes.size(), offset), 0));
    return bytes;
}

/// Repairs a log whose last line has no newline. A partial record that ends at a page boundary was
/// cut short by a kill, and is removed. Any other last line may be another program's, so it is kept
/// and gets a newline.
void repair_lines(const File &log, const File &contents, off_t size) {
    const off_t whole = end_of_last_line(contents, size);
    if (whole == size)
        return;
    const bool is_record = is_log(start_at(contents, 0)) ||
                           (whole != 0 && start_at(contents, whole).rfind("{\"", 0) == 0);
    if (!is_record || size % getpagesize() != 0 || ftruncate(log.get(), whole) != 0)
        std::ignore = write(log.get(), "\n", 1);
}

} // namespace

const FileKind log_kind{"log", is_log, repair_lines};

} // namespace weir::output
