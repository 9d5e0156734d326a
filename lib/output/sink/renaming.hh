// Finds out beforehand whether a file can be renamed, or have another renamed over it.
#pragma once

#include <string>

namespace weir::output {

/// Throws `std::runtime_error` if it cannot. The file need not exist.
void check_renaming(const std::string &path);

} // namespace weir::output
