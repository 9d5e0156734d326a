// Each case runs in a child process, beside a thread that was there before the drop.
#include "base/process/privileges.hh"

#include <gtest/gtest.h>
#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "base/process/threads.hh"

namespace weir {
namespace {

constexpr uint64_t net_raw = 1 << CAP_NET_RAW;

void start_idle_thread() {
    const SignalShield shield;
    std::thread([] {
        for (;;)
            pause();
    }).detach();
}

/// Prints these lines of each thread's status, on one line.
[[noreturn]] void print_threads(std::initializer_list<std::string> fields) {
    for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream status(thread.path() / "status");
        for (std::string line; std::getline(status, line);)
            if (std::count(fields.begin(), fields.end(), line.substr(0, line.find(':'))) != 0)
                std::cerr << line << ';';
    }
    _exit(0);
}

class PrivilegesDeathTest : public testing::Test {
    void SetUp() override {
        GTEST_FLAG_SET(death_test_style, "threadsafe");
        if (geteuid() != 0)
            GTEST_SKIP() << "only root can change its user";
    }
};

TEST_F(PrivilegesDeathTest, EveryThreadChangesItsUserAndKeepsWhatWasAskedFor) {
    EXPECT_EXIT(
        {
            start_idle_thread();
            drop_privileges(Identity{1234, 2345, {3456}}, net_raw);
            print_threads({"Uid", "Gid", "Groups", "CapPrm", "CapEff", "NoNewPrivs"});
        },
        testing::ExitedWithCode(0),
        "^(Uid:(\t1234){4};Gid:(\t2345){4};Groups:\t3456 ;"
        "CapPrm:\t0+2000;CapEff:\t0+2000;NoNewPrivs:\t1;){2}$");
}

TEST_F(PrivilegesDeathTest, EveryThreadOfAnotherUserLosesItsCapabilities) {
    EXPECT_EXIT(
        {
            drop_privileges(Identity{1234, 2345, {}}, net_raw);
            start_idle_thread();
            drop_privileges(std::nullopt, 0);
            print_threads({"CapInh", "CapPrm", "CapEff", "CapAmb"});
        },
        testing::ExitedWithCode(0), "^(Cap...:\t0+;){8}$");
}

TEST(Accounts, NamesAndNumbers) {
    EXPECT_EQ(identity_of("root", "").groups.at(0), 0U);
    EXPECT_EQ(identity_of("root", "7").group, 7U);
    EXPECT_EQ(identity_of("7654321", "root").user, 7654321U);
    EXPECT_THROW(identity_of("7654321", ""), std::invalid_argument);
    EXPECT_THROW(identity_of("4294967295", "root"), std::invalid_argument);
    EXPECT_THROW(identity_of("no one", ""), std::invalid_argument);
}

} // namespace
} // namespace weir
