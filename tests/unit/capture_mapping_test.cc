#include <gtest/gtest.h>
#include <sys/mman.h>

#include <string>

#include "capture/mapping.hh"
#include "file.hh"

namespace weir::capture {
namespace {

class MappingTest : public testing::Test {
  protected:
    static constexpr size_t size = 1 << 20;

    void SetUp() override {
        ASSERT_EQ(write(file.get(), std::string(size, 'x').data(), size), size);
        mapping = Mapping::of(file.get(), size);
        ASSERT_TRUE(mapping);
    }

    File file{memfd_create("capture", 0)};
    std::shared_ptr<Mapping> mapping;
};

TEST_F(MappingTest, AFileThatShrinksReadsAsZeros) {
    EXPECT_FALSE(mapping->damaged());
    ASSERT_EQ(ftruncate(file.get(), size / 2), 0);
    Mapping::load({mapping->data(), size});
    EXPECT_TRUE(mapping->damaged());
    EXPECT_EQ(mapping->data()[0], 'x');
    EXPECT_EQ(mapping->data()[size - 1], 0);
}

TEST_F(MappingTest, AWindowGivesUpOnlyItsOwnPages) {
    auto *bytes = const_cast<uint8_t *>(mapping->data());
    std::fill_n(bytes, size, 'y');
    std::make_unique<Window>(mapping, bytes + 10)->end = bytes + size - 10;
    EXPECT_EQ(bytes[9], 'y');
    EXPECT_EQ(bytes[size / 2], 'x');
    EXPECT_EQ(bytes[size - 10], 'y');
}

} // namespace
} // namespace weir::capture
