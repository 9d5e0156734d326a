// Where the files lie that were built or installed along with this code.
#pragma once

#include <filesystem>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

// Each lists the places in a build, beside an installed package, and from an installed runner.

std::vector<std::filesystem::path> layer_folders();
std::vector<std::filesystem::path> delegate_folders();
/// `version` is that of libdaq: 2 or 3.
std::vector<std::filesystem::path> daq_folders(unsigned version);

} // namespace weir::base
