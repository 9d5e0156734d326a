#include <fcntl.h>

#include <atomic>
#include <future>
#include <thread>

#include "output/sink/own_mark.hh"
#include "output/sink/pipe_sink.hh"
#include "output/sink/sink_queue.hh"
#include "output_support.hh"

namespace weir::output_test {
namespace {

using namespace output;

using SinkTest = OutputTest;

void submit(SinkQueue &queue, std::initializer_list<std::string_view> lines) {
    RecordBatch batch;
    for (const std::string_view line : lines)
        batch.add({"test", 0, line});
    queue.submit(batch);
}

/// Takes nothing until it is opened.
struct GatedSink final : Sink {
    GatedSink(std::atomic<bool> &gate, std::string &output) : is_open(gate), taken(output) {}

    bool connect() override { return is_open; }
    size_t write(Records records) override {
        taken += records[0].bytes;
        return 1;
    }

    std::atomic<bool> &is_open;
    std::string &taken;
};

TEST_F(SinkTest, OldLinesLastUntilTheRunStarts) {
    const std::string old = R"({"file":"a","offset":1,"length":1})"
                            "\n";
    write("log", old);
    mark_as_own(File(open(path("log").c_str(), O_RDONLY)));
    open_queue("log")->close();
    EXPECT_EQ(read("log"), old);
    open_queue("log")->start();
    EXPECT_EQ(read("log"), "");
    EXPECT_TRUE(faults.empty());
}

TEST_F(SinkTest, WritesOnlyWholeLines) {
    const auto queue = open_queue("log");
    Log log(queue, [] {});
    const std::string line = std::string(999, 'x') + "\n";
    for (int i = 0; i < 1000; ++i)
        log.add({"test", 0, line});
    queue->drain();
    EXPECT_GT(read("log").size(), 0U);
    EXPECT_EQ(read("log").size() % line.size(), 0U);

    log.add({"test", 0, std::string(2'999'999, 'y') + "\n"});
    log.flush();
    EXPECT_EQ(read("log").size(), 4'000'000U);
}

TEST_F(SinkTest, AFullDiskKeepsTheLinesThatFitted) {
    const auto queue = open_queue("log");
    {
        const FileSizeLimit limit(10);
        submit(*queue, {"one\n", "two\n", "three\n", "four\n"});
        queue->drain();
    }
    submit(*queue, {"five\n"});
    EXPECT_EQ(read("log"), "one\ntwo\n");
    EXPECT_EQ(queue->lost(), 3U);
    EXPECT_EQ(queue->take_fault(), "cannot write to " + path("log") + ": File too large");
}

TEST_F(SinkTest, AMissingDirectoryIsRefusedAtOnce) {
    EXPECT_THROW(open_queue("missing/log"), std::system_error);
}

TEST_F(SinkTest, ARecordThatFitsNoDatagramIsCountedAndTheRestGoOn) {
    const File server(socket(AF_UNIX, SOCK_DGRAM, 0));
    sockaddr_un address{AF_UNIX, {}};
    path("socket").copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(bind(server.get(), reinterpret_cast<sockaddr *>(&address), sizeof address), 0);
    const auto queue =
        queue_for(std::make_unique<SocketSink>(path("socket"), false), Overflow::wait);
    submit(*queue, {std::string(32 * mebibyte, 'x'), "small\n"});
    queue->drain();
    char message[16];
    EXPECT_EQ(recv(server.get(), message, sizeof message, MSG_DONTWAIT), 6);
    EXPECT_EQ(queue->lost(), 1U);
}

TEST_F(SinkTest, AFullQueueDropsAndCountsOnALiveLink) {
    std::atomic<bool> is_open{false};
    std::string taken;
    const auto queue = queue_for(std::make_unique<GatedSink>(is_open, taken), Overflow::drop);
    queue->set_capacity(1);
    submit(*queue, {"a", "b"});
    submit(*queue, {"c", "d", "e"});
    is_open = true;
    queue->drain();
    submit(*queue, {"f"});
    queue->close();
    EXPECT_EQ(taken, "abf");
    EXPECT_EQ(queue->lost(), 3U);
}

TEST_F(SinkTest, AFullQueueHoldsTheReaderOfAFileBack) {
    std::atomic<bool> is_open{false};
    std::string taken;
    const auto queue = queue_for(std::make_unique<GatedSink>(is_open, taken), Overflow::wait);
    queue->set_capacity(1);
    submit(*queue, {"a"});
    const auto second = std::async(std::launch::async, [&] { submit(*queue, {"b"}); });
    EXPECT_EQ(second.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
    is_open = true;
    second.wait();
    queue->close();
    EXPECT_EQ(taken, "ab");
    EXPECT_EQ(queue->lost(), 0U);
}

} // namespace
} // namespace weir::output_test
