#include "io/capture/distributor.hh"

#include <malloc.h>

#include <random>

#include "capture_files.hh"
#include "weir/memory_gauge.hh"

namespace weir::io::capture::test {
namespace {

constexpr size_t record_count = 2000;

/// Of random sizes and bytes, so that payloads hold every mark now and then.
std::string capture_of(const Writer &writer, bool next_generation) {
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::string file = next_generation ? writer.section() + writer.interface() : writer.header();
    for (size_t i = 0; i < record_count; ++i) {
        std::string bytes(60 + random() % 1455, '\0');
        std::generate(bytes.begin(), bytes.end(), std::ref(random));
        file += next_generation ? writer.packet(bytes, i) : writer.record(bytes, 1'700'000'000 + i);
    }
    return file;
}

Bytes bytes_of(const std::string &text) {
    return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

using DistributorTest = WithFiles;

TEST_F(DistributorTest, SkimmingFindsNearlyEveryRecord) {
    for (const Writer writer : {Writer{false}, Writer{true}}) {
        for (const bool next_generation : {false, true}) {
            const std::string file = capture_of(writer, next_generation);
            FileReader reader(write("capture", file));
            Frame first;
            ASSERT_TRUE(reader.read_header() && reader.next(first));
            EXPECT_NEAR(prefetch_headers(bytes_of(file).after(1001), reader.record_layout()),
                        record_count, 40);
        }
    }
}

TEST_F(DistributorTest, SkimmingEndsOnBytesThatAreAllMarks) {
    for (const size_t size : {0, 15, 16, 31, 32, 33, 5000}) {
        const std::vector<uint8_t> zeros(size);
        EXPECT_EQ(prefetch_headers({zeros.data(), size}, {{0, 0}, 2, 8, 0, false}), 0U);
    }
}

TEST_F(DistributorTest, WhatIsReadAheadFitsInTheMemoryCap) {
    const Writer writer;
    const std::string record = writer.record(std::string(1500, 'x'), 1);
    std::ofstream file(write("capture", writer.header()), std::ios::app);
    for (size_t size = 0; size < 40 * mebibyte; size += record.size())
        file << record;
    file.close();

    for (const uint64_t cap : {128 * mebibyte, 512 * mebibyte}) {
        // Otherwise memory that earlier tests have freed is used again, and no growth shows.
        malloc_trim(0);
        Timeline timeline({path("capture")});
        Distributor distributor(timeline, 2, {}, cap);
        const uint64_t before = process_gauge()->resident();
        uint64_t most = before;
        // The second thread lags as far as it may.
        while (!distributor.finished()) {
            while (distributor.read(0) == Distributor::Step::more)
                most = std::max(most, process_gauge()->resident());
            while (distributor.next(0))
                distributor.release(0);
            if (distributor.next(1))
                distributor.release(1);
        }
        EXPECT_GT(most, before);
        // A sanitizer keeps freed buffers, but no mapped pages.
#ifdef __SANITIZE_ADDRESS__
        if (cap < 512 * mebibyte)
            continue;
#endif
        EXPECT_LT(most - before, cap / 25);
    }
}

} // namespace
} // namespace weir::io::capture::test
