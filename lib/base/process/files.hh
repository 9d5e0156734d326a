// Opening a file for the second time.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "base/text_file.hh"

namespace weir::base {

/// Whether `path` is a pipe, a socket or a device. Opening one again could block for ever, and
/// would not give the same bytes.
inline bool is_stream(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

} // namespace weir::base
