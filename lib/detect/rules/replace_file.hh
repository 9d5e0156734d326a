// Writes a file so that readers see all of the old one or all of the new one.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace weir::detect::rules {

/// Only its owner may read the new file. It is first written beside `path`, under a name with the
/// same extension. Throws `std::system_error`.
void replace_file(const std::filesystem::path &path, std::initializer_list<std::string_view> parts);

} // namespace weir::detect::rules
