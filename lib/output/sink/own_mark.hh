// Tells Weir's files from those that other programs write in the same format.
//
// The mark is an extended attribute with the size and the time of Weir's last write, so it no longer
// holds once anything else has changed the file.
#pragma once

#include "base/file.hh"

namespace weir::output {

/// Call it after each write. It does nothing where there are no extended attributes.
void mark_as_own(const File &file);
bool is_marked_as_own(const File &file);

} // namespace weir::output
