// Linux looks for SIGKILL before each page of a write, so a killed run may leave half a line.
#pragma once

#include "file.hh"

namespace weir {

/// Tells other runs, for as long as `log` is open, that its last line may still be growing.
void announce_writer(const File &log);

/// Makes a log that nobody else writes to end with a newline. Half a line that ends with a page is
/// cut off; any other is somebody's own, and is closed. `log` must be announced and append.
void end_on_whole_line(const File &log);

} // namespace weir
