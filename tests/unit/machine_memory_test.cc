// The limits of control groups, read from a made-up /proc and /sys.
#include "base/machine_memory.hh"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace weir {
namespace {

namespace fs = std::filesystem;

struct Cgroup : testing::Test {
    ~Cgroup() override { fs::remove_all(root); }
    void write(const std::string &path, const std::string &text) const {
        fs::create_directories((root / path).parent_path());
        std::ofstream(root / path) << text << '\n';
    }

    fs::path root = fs::path(testing::TempDir()) / ("cgroup-" + std::to_string(getpid()));
};

TEST_F(Cgroup, Version2TakesTheLowestLimitOnTheWayUp) {
    write("proc/self/cgroup", "0::/system.slice/weir@eth1.service");
    write("sys/fs/cgroup/system.slice/weir@eth1.service/memory.max", "max");
    EXPECT_EQ(cgroup_memory_limit(root), std::nullopt);
    write("sys/fs/cgroup/system.slice/memory.max", "3000");
    EXPECT_EQ(cgroup_memory_limit(root), 3000U);
    write("sys/fs/cgroup/system.slice/weir@eth1.service/memory.high", "2000");
    EXPECT_EQ(cgroup_memory_limit(root), 2000U);
}

TEST_F(Cgroup, Version1ReadsOnlyTheMemoryController) {
    write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/jobs/a:b\n0::/");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
    write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1000");
    write("sys/fs/cgroup/memory/jobs/a:b/memory.limit_in_bytes", "5000");
    EXPECT_EQ(cgroup_memory_limit(root), 5000U);
}

TEST_F(Cgroup, AContainerMayHaveItsOwnGroupAtTheTop) {
    write("proc/self/cgroup", "4:memory:/docker/4f2a");
    write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000");
    EXPECT_EQ(cgroup_memory_limit(root), 7000U);
}

} // namespace
} // namespace weir
