#pragma once
// Which Weir this is, and where its files are.
#include <click/string.hh>
#include <filesystem>

namespace runner {

String version();
/// A digest of the public headers.
String interface();

/// conf/ for a runner in its build directory, and share/weir for an installed one.
std::filesystem::path graph_folder();
std::filesystem::path library_folder();

} // namespace runner
