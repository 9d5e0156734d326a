#include <gtest/gtest.h>

#include <string>

#include "engine/tcp/range_set.hh"

namespace weir {
namespace {

/// Adds the `#` of `added` to those of `before`. In the result, `o` is old, `n` new and `b` both.
std::string merged(const std::string &before, const std::string &added, size_t expected_ranges) {
    RangeSet set;
    std::string picture(before.size(), '.');
    for (size_t at = 0; at < before.size(); ++at)
        if (before[at] == '#') {
            set.add({at, at + 1}, [](Range, bool) {});
            picture[at] = 'o';
        }
    const Range range{added.find('#'), added.rfind('#') + 1};
    const bool meets = set.meets(range);
    set.add(range, [&](Range piece, bool was_present) {
        picture.replace(piece.begin, piece.size(), piece.size(), was_present ? 'b' : 'n');
    });
    EXPECT_EQ(meets, picture.find('b') != std::string::npos);
    EXPECT_EQ(set.count(), expected_ranges);
    EXPECT_EQ(set.total(), picture.size() - std::count(picture.begin(), picture.end(), '.'));
    return picture;
}

TEST(RangeSet, Apart) {
    EXPECT_EQ(merged("##......", "...##...", 2), "oo.nn...");
    EXPECT_EQ(merged("......##", "...##...", 2), "...nn.oo");
}

TEST(RangeSet, Touching) {
    EXPECT_EQ(merged("##......", "..##....", 1), "oonn....");
    EXPECT_EQ(merged("....##..", "..##....", 1), "..nnoo..");
    EXPECT_EQ(merged("##..##..", "..##....", 1), "oonnoo..");
}

TEST(RangeSet, OverlappingAnEdge) {
    EXPECT_EQ(merged("..####..", "####....", 1), "nnbboo..");
    EXPECT_EQ(merged("..####..", "....####", 1), "..oobbnn");
}

TEST(RangeSet, InsideEqualAndAround) {
    EXPECT_EQ(merged("..####..", "...##...", 1), "..obbo..");
    EXPECT_EQ(merged("..####..", "..####..", 1), "..bbbb..");
    EXPECT_EQ(merged("..####..", ".######.", 1), ".nbbbbn.");
}

TEST(RangeSet, AcrossSeveral) {
    EXPECT_EQ(merged("##.#.##.#", ".#####...", 2), "obnbnbo.o");
}

} // namespace
} // namespace weir
