#include "base/machine_memory.hh"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace weir::base {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t unlimited = UINT64_MAX;

/// A file that is missing, or that says "max", sets no limit.
uint64_t limit_in(const fs::path &file) {
    uint64_t bytes = 0;
    return std::ifstream(file) >> bytes ? bytes : unlimited;
}

/// A container may have its own group mounted as the top, so the folders between need not exist.
uint64_t lowest_limit(fs::path folder, const fs::path &group, const char *file_name) {
    uint64_t lowest = limit_in(folder / file_name);
    for (const fs::path &name : group.relative_path()) {
        folder /= name;
        lowest = std::min(lowest, limit_in(folder / file_name));
    }
    return lowest;
}

} // namespace

std::optional<uint64_t> cgroup_memory_limit(const fs::path &root) {
    const fs::path top = root / "sys/fs/cgroup";
    uint64_t lowest = unlimited;
    // Each line is "number:controllers:group". Version 2 names no controllers.
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                                 std::getline(groups, controllers, ':') &&
                                                 std::getline(groups, group);) {
        if (controllers.empty())
            lowest = std::min({lowest, lowest_limit(top, group, "memory.max"),
                               lowest_limit(top, group, "memory.high")});
        else if (("," + controllers + ",").find(",memory,") != std::string::npos)
            lowest = std::min(lowest, lowest_limit(top / "memory", group, "memory.limit_in_bytes"));
    }
    return lowest == unlimited ? std::nullopt : std::optional(lowest);
}

// Only half of the machine's memory is taken, since other programs need some. A control group
// usually holds this process alone, but the kernel also charges it for page tables and unwritten
// output.
uint64_t default_memory_cap() {
    const uint64_t machine = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
    return std::min(machine / 2, cgroup_memory_limit().value_or(unlimited) / 100 * 80);
}

} // namespace weir::base
