#include "output/log_file.hh"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "output_support.hh"

namespace weir::output_test {
namespace {

using LogFileTest = OutputTest;

TEST_F(LogFileTest, OldLinesLastUntilTheRunFlushes) {
    write("log", "old\n");
    open_log("log");
    EXPECT_EQ(read("log"), "old\n");
    open_log("log").flush();
    EXPECT_EQ(read("log"), "");
}

TEST_F(LogFileTest, OneLogThatAppendsKeepsTheFileForAll) {
    write("log", "old\n");
    Log replacing = open_log("log");
    const Log appending = open_log("log", true);
    replacing.add_record("new\n");
    replacing.flush();
    EXPECT_EQ(read("log"), "old\nnew\n");
}

TEST_F(LogFileTest, TwoNamesForOneFileKeepLinesInOrder) {
    Log first = open_log("log");
    std::filesystem::create_hard_link(path("log"), path("alias"));
    Log other = open_log("alias");
    first.add_record("1\n");
    other.add_record("2\n");
    first.add_record("3\n");
    other.flush();
    first.flush();
    EXPECT_EQ(read("log"), "1\n2\n3\n");
    EXPECT_EQ(first.records(), 2U);
}

TEST_F(LogFileTest, ALogThatTakesOverDoesNotTruncate) {
    Log log = open_log("log");
    log.add_record("before\n");
    log.flush();
    log = open_log("log");
    log.add_record("after\n");
    log.flush();
    EXPECT_EQ(read("log"), "before\nafter\n");
}

TEST_F(LogFileTest, WritesOnlyWholeLines) {
    Log log = open_log("log");
    const std::string line = std::string(999, 'x') + "\n";
    for (int i = 0; i < 1000; ++i)
        log.add_record(line);
    EXPECT_GT(read("log").size(), 0U);
    EXPECT_EQ(read("log").size() % line.size(), 0U);

    log.add_record(std::string(1'999'999, 'y') + "\n");
    log.flush();
    EXPECT_EQ(read("log").size(), 3'000'000U);
}

/// Kills the group of a process that does nothing but write, and waits for its mender to end.
void kill_a_writer(const std::string &path, std::chrono::microseconds delay) {
    int ready[2];
    ASSERT_EQ(pipe(ready), 0);
    const File started(ready[0]);
    const pid_t writer = fork();
    if (writer == 0) {
        setpgid(0, 0);
        LogFile file(path, false);
        std::string lines;
        for (int i = 0; i < 1000; ++i)
            lines += std::string(998, 'x') + "\n";
        file.write(lines);
        close(ready[1]); // the mender closes its own once it has left the group
        for (int i = 0; i < 20; ++i)
            file.write(lines);
        pause();
    }
    close(ready[1]);
    char none = 0;
    EXPECT_EQ(read(started.get(), &none, 1), 0);
    std::this_thread::sleep_for(delay);
    kill(-writer, SIGKILL);
    while (wait(nullptr) > 0) {
    }
}

TEST_F(LogFileTest, AKillLeavesWholeLines) {
    ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    for (int round = 0; round < 50; ++round) {
        kill_a_writer(path("log"), std::chrono::microseconds(20 * round));
        const uintmax_t size = std::filesystem::file_size(path("log"));
        ASSERT_GE(size, 999'000U);
        ASSERT_EQ(size % 999, 0U) << "in round " << round;
        std::filesystem::remove(path("log"));
    }
}

TEST_F(LogFileTest, AWriterThatIsSlowToDieIsWaitedFor) {
    ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    if (fork() == 0) {
        const int descriptor_of_log = File(dup(STDERR_FILENO)).get();
        LogFile file(path("log"), false);
        file.write("whole\n" + std::string(getpagesize() - 6, 'x'));
        closefrom(descriptor_of_log + 1); // the mender's socket goes long before the log's lock
        std::this_thread::sleep_for(std::chrono::milliseconds(1500));
        kill(getpid(), SIGKILL);
    }
    while (wait(nullptr) > 0) {
    }
    EXPECT_EQ(read("log"), "whole\n");
}

TEST_F(LogFileTest, AFullDiskKeepsTheLinesThatFitted) {
    Log log = open_log("log");
    {
        const FileSizeLimit limit(10);
        for (const char *line : {"one\n", "two\n", "three\n", "four\n"})
            log.add_record(line);
        log.flush();
    }
    log.add_record("five\n");
    log.flush();
    EXPECT_EQ(read("log"), "one\ntwo\n");
    EXPECT_EQ(log.lost(), 3U);
    EXPECT_EQ(faults, std::vector{"cannot write to " + path("log") + ": File too large"});
}

TEST_F(LogFileTest, AMissingDirectoryIsRefusedAtOnce) {
    EXPECT_THROW(open_log("missing/log"), std::system_error);
}

} // namespace
} // namespace weir::output_test
