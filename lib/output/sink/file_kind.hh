// The kinds of file that Weir writes, and how to tell each from a user's other files.
#pragma once

#include <sys/types.h>

#include <string_view>

#include "base/file.hh"

namespace weir::output {

struct FileKind {
    std::string_view name; ///< for messages, such as "log"
    /// Whether a file with these first bytes is an earlier output of this kind.
    bool (*recognizes)(std::string_view start);
    /// Makes a file end with a whole record, since Linux may stop a killed process's last write at
    /// the end of a page. `contents` is the same file, open to read. It is null for a kind that is
    /// never appended to, and which two elements therefore cannot share.
    void (*repair)(const File &file, const File &contents, off_t size);
};

/// Logs in any format.
extern const FileKind log_kind;

} // namespace weir::output
