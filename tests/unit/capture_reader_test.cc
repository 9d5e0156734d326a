// How one file is read: in pieces of any size, packed, from a pipe, damaged, and lent out.
#include <sys/stat.h>

#include <deque>
#include <random>
#include <set>
#include <thread>

#include "capture_files.hh"

namespace weir::io::capture::test {
namespace {

/// A file, and where its records end.
struct Sample {
    std::string file;
    Copies frames;
    std::vector<size_t> frame_ends;
    std::set<size_t> record_ends;

    void add(const std::string &record) { record_ends.insert((file += record).size()); }
    Copies frames_within(size_t size) const {
        const auto end = std::upper_bound(frame_ends.begin(), frame_ends.end(), size);
        return {frames.begin(), frames.begin() + (end - frame_ends.begin())};
    }
};

class CaptureReader : public WithFiles, public testing::WithParamInterface<bool> {
  protected:
    Sample sample(size_t packets, size_t largest) {
        const bool pcapng = GetParam();
        const Writer w;
        Sample made;
        made.add(pcapng ? w.section() : w.header());
        if (pcapng)
            made.add(w.interface(1, w.option(9, "\6") + w.option(14, w.field(int64_t{0}))));
        for (uint32_t i = 1; i <= packets; ++i) {
            std::string bytes(random() % largest, '\0');
            std::generate(bytes.begin(), bytes.end(), [&] { return 'a' + random() % 26; });
            made.add(pcapng ? w.packet(bytes, i) : w.record(bytes, 0, i));
            made.frames.push_back({bytes, i * microsecond, static_cast<uint32_t>(bytes.size())});
            made.frame_ends.push_back(made.file.size());
            if (pcapng && i % 3 == 0)
                made.add(w.block(5, bytes));
        }
        return made;
    }

    std::mt19937 random{1};
};
INSTANTIATE_TEST_SUITE_P(Pcapng, CaptureReader, testing::Bool());

bool starts_with(const Copies &whole, const Copies &part) {
    return part.size() <= whole.size() && std::equal(part.begin(), part.end(), whole.begin());
}

TEST_P(CaptureReader, TheChunkSizeChangesNothing) {
    const Sample made = sample(40, 200);
    for (const std::string &file : {made.file, gzip(made.file)})
        for (size_t chunk_size = 1; chunk_size < 300; ++chunk_size) {
            const Outcome outcome = read(file, chunk_size);
            ASSERT_EQ(outcome.frames, made.frames) << chunk_size;
            ASSERT_EQ(outcome.fault, "") << chunk_size;
        }
}

TEST_P(CaptureReader, ACutAtAnyOffsetKeepsWholePacketsAndNamesTheRecord) {
    const Sample made = sample(8, 40);
    for (size_t size = magic_size; size <= made.file.size(); ++size) {
        const Outcome outcome = read(made.file.substr(0, size), 1 + random() % 200);
        ASSERT_EQ(outcome.frames, made.frames_within(size)) << size;
        const auto next = made.record_ends.upper_bound(size);
        std::string fault;
        if (next == made.record_ends.begin())
            fault = "cut short at byte " + std::to_string(size) + ", inside the file header";
        else if (const size_t start = *std::prev(next); start != size)
            fault = "cut short inside the record at byte " + std::to_string(start);
        ASSERT_EQ(outcome.fault, fault) << size;
    }
}

TEST_P(CaptureReader, CutGzipIsAlwaysAFault) {
    const Sample made = sample(8, 40);
    const std::string packed = gzip(made.file);
    constexpr size_t header_size = 10;
    for (size_t size = 1; size <= header_size; ++size)
        ASSERT_NE(read(packed.substr(0, size)).fault, "") << size;
    for (size_t size = header_size + 1; size < packed.size(); ++size) {
        const Outcome outcome = read(packed.substr(0, size), 1 + random() % 200);
        ASSERT_TRUE(starts_with(made.frames, outcome.frames)) << size;
        ASSERT_EQ(outcome.fault.find("the compressed data is cut short"), 0U) << size;
    }
}

TEST_P(CaptureReader, ABadGzipChecksumComesAfterThePackets) {
    const Sample made = sample(8, 40);
    std::string packed = gzip(made.file);
    packed[packed.size() - 8] ^= 1;
    const Outcome outcome = read(packed);
    EXPECT_EQ(outcome.frames, made.frames);
    EXPECT_EQ(outcome.fault, "the compressed data is cut short or damaged (wrong CRC), at byte " +
                                 std::to_string(made.file.size()) + " of the unpacked data");
}

TEST_P(CaptureReader, GzipMembersMayEndAnywhereAndBePadded) {
    const Sample made = sample(4, 40);
    for (size_t at = 0; at <= made.file.size(); ++at) {
        const std::string file = gzip(made.file.substr(0, at)) + gzip(made.file.substr(at));
        ASSERT_EQ(frames_of(file + std::string(at % 5, '\0')), made.frames) << at;
    }
}

TEST_P(CaptureReader, MutatedFilesGiveOnlyValidFrames) {
    const Sample made = sample(8, 40);
    for (int round = 0; round < 3000; ++round) {
        std::string file = made.file;
        const size_t first = random() % file.size();
        for (size_t at = first; at < file.size(); at += 1 + random() % file.size())
            file[at] = static_cast<char>(random() % 2 ? random() : random() % 16);
        const Outcome outcome = read(file, 1 + random() % 200);
        ASSERT_TRUE(starts_with(outcome.frames, made.frames_within(first))) << round;
        for (const Copy &frame : outcome.frames) {
            ASSERT_NE(file.find(frame.bytes), std::string::npos) << round;
            ASSERT_GE(frame.wire_length, frame.bytes.size()) << round;
            ASSERT_TRUE(frame.time >= 0 && frame.time < never) << round;
        }
    }
}

TEST_P(CaptureReader, APipeGivesEachPacketWithItsLastByte) {
    const Sample made = sample(8, 40);
    ASSERT_EQ(mkfifo(path("fifo").c_str(), 0600), 0);
    FileReader reader(path("fifo"));
    Copies frames;
    EXPECT_EQ(drain(reader, frames), ReadResult::waiting) << "before there is a writer";
    std::ofstream writer(path("fifo"), std::ios::binary);
    for (size_t size = 1; size <= made.file.size(); ++size) {
        writer << made.file[size - 1] << std::flush;
        ASSERT_EQ(drain(reader, frames), ReadResult::waiting);
        ASSERT_EQ(frames, made.frames_within(size));
    }
    writer.close();
    EXPECT_EQ(drain(reader, frames), ReadResult::ended);
    EXPECT_EQ(reader.fault(), "");
}

TEST_P(CaptureReader, LentBytesOutliveRefillsAndTheReader) {
    const Sample made = sample(2000, 200);
    std::deque<std::tuple<Frame, Chunk *, size_t>> references;
    const auto release_oldest = [&] {
        const auto &[frame, chunk, index] = references.front();
        EXPECT_EQ(Copy::of(frame), made.frames.at(index));
        chunk->release();
        references.pop_front();
    };
    {
        FileReader reader(write("capture", made.file), 500);
        size_t index = 0;
        while (reader.refill() == ReadResult::more) {
            for (Frame frame; reader.next(frame); ++index)
                references.emplace_back(frame, reader.lend(), index);
            for (size_t keep = random() % 20; references.size() > keep && index < 1900;)
                release_oldest();
        }
        EXPECT_EQ(index, made.frames.size());
    }
    std::thread([&] {
        while (!references.empty())
            release_oldest();
    }).join();
}

TEST_P(CaptureReader, AFileThatShrinksIsAFault) {
    const Sample made = sample(100, 40);
    FileReader reader(write("capture", made.file), 64);
    ASSERT_TRUE(reader.read_header());
    std::filesystem::resize_file(path("capture"), made.frame_ends[49]);
    Copies frames;
    drain(reader, frames);
    EXPECT_EQ(frames.size(), 50U);
    EXPECT_EQ(reader.fault(), path("capture") + ": the file shrank while it was being read, " +
                                  "at byte " + std::to_string(made.frame_ends[49]));
}

TEST(CaptureBuffer, IsReusedOnceReferencesAreReleased) {
    Buffer buffer(100);
    const uint8_t *start = buffer.make_room(1).data;
    buffer.commit(10);
    buffer.consume(10);
    Chunk *chunk = buffer.lend();
    EXPECT_EQ(buffer.make_room(1).data, start + 10);
    chunk->release();
    EXPECT_EQ(buffer.make_room(1).data, start);
}

using UnknownFormat = WithFiles;

TEST_F(UnknownFormat, IsNamedByItsMagic) {
    const std::string tar = std::string("x.pcap").append(251, '\0') + "ustar";
    const std::pair<std::string, std::string> cases[] = {
        {"PK\3\4", ": it is a zip archive; unpack it first"},
        {gzip(tar), ": it is a tar archive; unpack it first"},
        {"<html>\r\n", ": it is text"},
        {"\xd4\xc3", ": it is too short"},
        {"\1\2\3\4", ""},
    };
    for (const auto &[file, description] : cases)
        EXPECT_EQ(read(file).fault, "not a pcap or pcapng capture" + description);
    EXPECT_EQ(read("").fault, "it is empty");
    EXPECT_EQ(read(gzip("")).fault, "it is empty");
}

} // namespace
} // namespace weir::io::capture::test
