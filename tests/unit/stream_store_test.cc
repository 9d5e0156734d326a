#include "output/streams/stream_store.hh"

#include <map>
#include <random>

#include <fmt/format.h>

#include "output_support.hh"

namespace weir::output_test {
namespace {

using namespace output;

const std::string request = "010.000.000.001.40000-010.000.000.002.00080";
const std::string reply = "010.000.000.002.00080-010.000.000.001.40000";

std::string hole(const std::string &file, uint64_t offset, uint64_t length) {
    return fmt::format("{{\"file\":\"{}\",\"offset\":{},\"length\":{}}}\n", file, offset, length);
}

class StreamStoreTest : public OutputTest {
  protected:
    static constexpr uint32_t slots = 8;

    void send(Direction direction, uint64_t offset, const std::string &text, uint32_t slot = 0) {
        Event event = event_on(flow, EventKind::data, direction);
        event.slot = slot;
        event.chunk = {{reinterpret_cast<const uint8_t *>(text.data()), text.size()}, offset};
        store.handle(event, control);
    }
    void close(Direction direction, uint64_t length, uint64_t lost) {
        Event event = event_on(flow, EventKind::close, direction);
        event.chunk = {{}, length, lost};
        store.handle(event, control);
    }

    Flow flow = web_flow();
    std::shared_ptr<StreamDirectory> directory = std::make_shared<StreamDirectory>(path(""));
    StreamStore store{std::make_unique<StreamFiles>(directory, slots), collect_faults(), Options(),
                      /*buffer_size=*/1001};
};

TEST_F(StreamStoreTest, WritesAStreamWhenItCloses) {
    EXPECT_FALSE(directory->holds_streams());
    send(to_server, 0, "hel");
    send(to_server, 3, "lo");
    close(to_server, 5, 0);
    EXPECT_EQ(read(request), "hello");
    store.forget(0);
    store.flush();
    EXPECT_TRUE(directory->holds_streams());
    EXPECT_FALSE(std::filesystem::exists(path(reply)));
    EXPECT_FALSE(std::filesystem::exists(path("holes.jsonl")));
}

TEST_F(StreamStoreTest, HolesAreZerosAndALossAtTheEndIsOnlyListed) {
    send(to_server, 2, "ab");
    send(to_server, 7, "c");
    close(to_server, 12, 4);
    close(to_client, 9, 9);
    store.flush();
    EXPECT_EQ(read(request), std::string("\0\0ab\0\0\0c", 8));
    EXPECT_EQ(read("holes.jsonl"), hole(request, 0, 2) + hole(request, 4, 3) + hole(request, 8, 4));
    const StreamDirectory::Counts counts = directory->counts();
    EXPECT_EQ(std::tuple(counts.files, counts.bytes, counts.holes), std::tuple(1U, 3U, 3U));
}

TEST_F(StreamStoreTest, BytesThatAQueueDropsBecomeAHole) {
    const auto queue =
        queue_for(std::make_unique<StreamFileSink>(directory, slots), Overflow::drop);
    StreamStore queued(std::make_unique<QueuedStreams>(Log(queue, [] {})), collect_faults(),
                       Options());
    Event event = event_on(flow, EventKind::data);
    for (const size_t capacity : {1000, 0, 1000}) {
        queue->set_capacity(capacity);
        event.chunk.bytes = {reinterpret_cast<const uint8_t *>("ab"), 2};
        queued.handle(event, control);
        queued.flush();
        queue->drain();
        event.chunk.offset += 2;
    }
    EXPECT_EQ(read(request), std::string("ab\0\0ab", 6));
    EXPECT_EQ(read("holes.jsonl"), hole(request, 2, 2));
    EXPECT_EQ(queue->lost(), 1U);
}

TEST_F(StreamStoreTest, OffsetsPassFourGibibytes) {
    send(to_server, uint64_t{5} << 30, "x");
    store.flush();
    EXPECT_EQ(std::filesystem::file_size(path(request)), (uint64_t{5} << 30) + 1);
}

TEST_F(StreamStoreTest, BothDirectionsTakeANumberThatNeitherHasUsed) {
    write(reply, "old");
    for (int number = 1; number < 37; ++number)
        write(fmt::format("{}c{}", number % 2 ? request : reply, number), "old");
    for (const char *suffix : {"c37", "c38"}) {
        send(to_client, 0, suffix);
        send(to_server, 0, suffix);
        store.forget(0);
        ++flow.serial;
        EXPECT_EQ(read(request + suffix), suffix);
        EXPECT_EQ(read(reply + suffix), suffix);
    }
    EXPECT_EQ(read(reply), "old");
}

TEST_F(StreamStoreTest, ANameThatIsTakenMeanwhileIsNotOverwritten) {
    send(to_server, 0, "hello");
    store.flush();
    write(reply, "foreign");
    send(to_client, 0, "world!");
    send(to_server, 5, " again");
    store.flush();
    EXPECT_EQ(read(request), "hello again");
    EXPECT_EQ(read(reply), "foreign");
    EXPECT_EQ(read(reply + "c1"), "world!");
}

TEST_F(StreamStoreTest, AFullDiskIsReportedOnceAndKeepsWhatFitted) {
    {
        const FileSizeLimit limit(4);
        send(to_server, 0, "hel");
        send(to_server, 3, "lo");
        send(to_client, 0, "world!");
        store.forget(0);
        store.flush();
    }
    EXPECT_EQ(read(request), "hell");
    EXPECT_EQ(directory->counts().bytes, 4U);
    ASSERT_EQ(faults.size(), 1U);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, request + ": File too large", faults[0]);
}

TEST_F(StreamStoreTest, InterleavedStreamsSurviveASmallBuffer) {
    std::mt19937 random(7);
    std::map<std::string, std::string> expected;
    std::array<uint16_t, slots> vlans = {1, 2, 3, 4, 5, 6, 7, 8};
    for (int step = 0; step < 3000; ++step) {
        const uint32_t slot = random() % slots;
        if (random() % 50 == 0) {
            store.forget(slot);
            vlans[slot] += slots;
        }
        flow.serial = flow.key.vlan[0] = vlans[slot];
        const auto direction = static_cast<Direction>(random() % 2);
        std::string &stream =
            expected[fmt::format("{}--{}", direction == to_server ? request : reply, vlans[slot])];
        if (random() % 10 == 0)
            stream.append(random() % 20, 0);
        const std::string text(1 + random() % (step % 100 ? 40 : 3000), 'a' + step % 26);
        send(direction, stream.size(), text, slot);
        stream += text;
    }
    store.flush();
    EXPECT_EQ(directory->counts().files, expected.size());
    for (const auto &[name, bytes] : expected)
        EXPECT_EQ(read(name), bytes) << name;
}

} // namespace
} // namespace weir::output_test
