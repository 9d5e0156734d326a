#include "detect/rules/repeats.hh"

#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "base/ascii.hh"

namespace weir::detect::rules {
namespace {

using Ends = std::vector<uint32_t>;

std::string repeated(std::string_view unit, size_t size) {
    std::string text;
    while (text.size() < size)
        text += unit[text.size() % unit.size()];
    return text;
}

Ends found(const Repeats &repeats, const std::string &text) {
    // Exactly as large, so that a sanitizer sees a read past the end.
    const std::vector<uint8_t> bytes(text.begin(), text.end());
    Ends ends{7};
    repeats.find({bytes.data(), bytes.size()}, ends);
    return ends;
}

std::string lowered(std::string text) {
    std::transform(text.begin(), text.end(), text.begin(), ascii::to_lower);
    return text;
}

TEST(Repeats, KnowsThePeriods) {
    for (const char *literal : {"aaaa", "\x90\x90\x90\x90\x90\x90"})
        EXPECT_EQ(Repeats::period_of(literal), 1U) << literal;
    for (const char *literal : {"<><><", "aAaAaA"})
        EXPECT_EQ(Repeats::period_of(literal), 2U) << literal;
    for (const char *literal : {"a", "aaa", "abab", "aaaaaaab", "aaaAaaaa", "abcabcabc"})
        EXPECT_EQ(Repeats::period_of(literal), 0U) << literal;
}

TEST(Repeats, FindsALiteralAtEveryPlace) {
    for (const std::string_view literal : {"aaaa", "aaaaaaa", "aaaaaaaa", "ababababa"}) {
        Repeats repeats(Repeats::period_of(literal));
        repeats.add({literal, false});
        for (size_t before = 0; before < 70; ++before)
            for (size_t after = 0; after < 70; ++after) {
                const std::string start = repeated("012", before).append(literal);
                ASSERT_EQ(found(repeats, start + repeated("345", after)), Ends(1, start.size()))
                    << literal << " between " << before << " and " << after;
            }
    }
}

TEST(Repeats, AgreesWithAPlainSearch) {
    std::minstd_rand random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
    const auto letters = [&](size_t count) {
        std::string text;
        while (text.size() < count)
            text += "aAb \0\xff"[random() % 6];
        return text;
    };
    size_t hits = 0;
    for (size_t round = 0; round < 10000; ++round) {
        const size_t period = 1 + round % 2;
        std::string text;
        for (size_t parts = random() % 8; parts != 0; --parts)
            text += repeated("0123456789", random() % 50) +
                    repeated(letters(1 + random() % 3), random() % 30) + letters(random() % 4);
        Repeats repeats(period);
        std::deque<std::string> literals;
        Ends expected;
        for (size_t count = random() % 8; count != 0; --count) {
            const bool nocase = random() % 2 == 0;
            const auto read = [&](const std::string &it) { return nocase ? lowered(it) : it; };
            const std::string &literal =
                literals.emplace_back(read(repeated(letters(period), 4 + random() % 12)));
            if (Repeats::period_of(literal) != period)
                continue;
            repeats.add({literal, nocase});
            const size_t start = read(text).find(literal);
            expected.push_back(start == std::string::npos ? 0 : start + literal.size());
            hits += expected.back() != 0;
        }
        ASSERT_EQ(found(repeats, text), expected) << "round " << round;
    }
    EXPECT_GT(hits, 1000U);
}

} // namespace
} // namespace weir::detect::rules
