// How much memory the process may take, when its graph does not say.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "weir/namespaces.hh"

namespace weir::base {

/// The lowest memory limit of this process's control group and of the groups above it, in version
/// 1 or 2 of the hierarchy. `root` is the folder that holds `proc` and `sys`.
std::optional<uint64_t> cgroup_memory_limit(const std::filesystem::path &root = "/");

/// Half of the machine's memory, or 80% of the control group's limit if that is less.
uint64_t default_memory_cap();

} // namespace weir::base
