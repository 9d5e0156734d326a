#include <gtest/gtest.h>
#include <sys/mman.h>

#include <string>

#include "io/capture/mapping.hh"
#include "base/file.hh"

namespace weir::io::capture {
namespace {

class MappingTest : public testing::Test {
  protected:
    static constexpr size_t size = 2 * Window::size + 10;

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
    EXPECT_EQ(mapping->bytes()[0], 'x');
    EXPECT_EQ(mapping->bytes()[size - 1], 0);
    EXPECT_TRUE(mapping->damaged());
}

TEST_F(MappingTest, AWindowGivesUpOnlyItsOwnPages) {
    auto *bytes = const_cast<uint8_t *>(mapping->bytes().data);
    std::fill_n(bytes, size, 'y');
    EXPECT_EQ(Window(mapping, bytes + Window::size + 10).end(), bytes + 2 * Window::size);
    EXPECT_EQ(bytes[Window::size - 1], 'y');
    EXPECT_EQ(bytes[Window::size], 'x');
    EXPECT_EQ(bytes[2 * Window::size - 1], 'x');
    EXPECT_EQ(bytes[2 * Window::size], 'y');
    EXPECT_EQ(Window(mapping, bytes + size - 1).end(), bytes + size);
}

} // namespace
} // namespace weir::io::capture
