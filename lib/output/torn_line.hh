// Linux looks for SIGKILL before each page of a write, so a killed run may leave half a line.
#pragma once

#include <functional>
#include <string_view>

#include "file.hh"

namespace weir {

/// How a file's bytes divide into records.
struct Framing {
    /// The size of the whole records that `bytes` starts with.
    size_t (*whole_part)(std::string_view bytes);
    /// Makes a file of this size, which is open to read in `contents`, end with a whole record.
    void (*mend)(const File &log, const File &contents, off_t size);
};

/// Half a line that ends with a page is cut off; any other is somebody's own, and is closed.
extern const Framing line_framing;

/// Tells other runs, for as long as `log` is open, that its last line may still be growing.
void announce_writer(const File &log);

/// Mends a log that appends, unless another writer is announced. Returns whether none was. Until
/// `log` is closed or announced, it keeps new writers waiting.
bool mend_if_alone(const File &log, const Framing &framing);

/// The same file, whatever has become of its name.
File open_again(const File &log, int flags);

/// Tries until it works, for about a second.
void persist(const std::function<bool()> &attempt);

} // namespace weir
