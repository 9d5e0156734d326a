// Capture files: pcap and pcapng, plain and gzipped.
// Instruments: lib/io/capture/*.cc
#include <sys/mman.h>

#include "../unit/capture_files.hh"
#include "base/file.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace io;

using namespace capture::test;

capture::test::Outcome read(const File &file, Bytes input, size_t chunk_size) {
    capture::FileReader reader("/proc/self/fd/" + std::to_string(file.get()), chunk_size);
    capture::test::Outcome outcome;
    if (!reader.read_header()) { // the guess at what the file is instead may vary
        EXPECT_NE(reader.fault(), "");
        return outcome;
    }
    EXPECT_EQ(drain(reader, outcome.frames), capture::ReadResult::ended);
    outcome.fault = reader.fault();
    EXPECT_LE(capture::prefetch_headers(input, reader.record_layout()), input.size);
    return outcome;
}

} // namespace

std::vector<std::string> seeds() {
    std::vector<std::string> files;
    for (const Writer w : {Writer{false}, Writer{true}}) {
        for (const uint32_t magic : {0xa1b2'c3d4, 0xa1b2'3c4d, 0xa1b2'cd34})
            files.push_back(w.header(magic) + w.record("first", 1, 2) + w.record("second", 3));
        const std::string clock = w.option(9, "\x09") + w.option(14, w.field(int64_t{7}));
        files.push_back(w.section() + w.interface() + w.interface(101, clock, 4) +
                        w.packet("first", 1) + w.packet("second", 2, 1, w.option(1, "note")) +
                        w.block(3, w.u32(6) + "simple") + w.block(99, "unknown") +
                        w.block(2, w.u32(0) + w.record("obsolete", 0, 5)) + w.section() +
                        w.interface(1, w.option(9, "\x8a")) + w.packet("third", 3));
    }
    files.push_back(gzip(files[0]));
    files.push_back(gzip(files[3].substr(0, 50)) + gzip(files[3].substr(50)));
    return files;
}

/// What is read must not depend on where the buffer ends.
void run(std::string_view input) {
    static const File file(memfd_create("capture", 0));
    ASSERT_EQ(pwrite(file.get(), input.data(), input.size(), 0), ssize_t(input.size()));
    ASSERT_EQ(ftruncate(file.get(), input.size()), 0);

    const Bytes bytes{reinterpret_cast<const uint8_t *>(input.data()), input.size()};
    const auto whole = read(file, bytes, 8192);
    const auto pieces = read(file, bytes, 64 + input.size() % 64);
    EXPECT_EQ(whole.frames, pieces.frames);
    EXPECT_EQ(whole.fault, pieces.fault);
    for (const Copy &frame : whole.frames) {
        EXPECT_GE(frame.wire_length, frame.bytes.size());
        EXPECT_TRUE(frame.time >= 0 && frame.time < never) << frame.time;
    }
}

} // namespace weir::fuzz
