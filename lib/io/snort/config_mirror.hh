// Adds lines to a Snort 2.9 configuration without touching the user's files.
//
// Snort has no option that adds an output: `-A` replaces those of snort.conf. So it is given a file
// that includes snort.conf. It looks for relative names beside that file, which therefore lies in a
// folder of links to the neighbours of the real one.
#pragma once

#include <filesystem>
#include <string_view>

namespace weir::io::snort {

/// Returns the new file, which lies under `root`. Call it again to take in files that are new.
std::filesystem::path extend_config(const std::filesystem::path &config, std::string_view lines,
                                    const std::filesystem::path &root);

} // namespace weir::io::snort
