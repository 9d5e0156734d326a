// Folders that outputs fill with files. Each function throws `std::runtime_error`.
#pragma once

#include <string>

#include "base/file.hh"

namespace weir::output {

/// Checks that the folder can be written or created, and changes nothing.
void check_folder_is_writable(const std::string &path);
/// Creates the folder and its parents where they are missing, for their owner alone.
File open_private_folder(const std::string &path);

} // namespace weir::output
