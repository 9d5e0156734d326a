#include "rules/repeats.hh"

#include <gtest/gtest.h>

#include <random>

#include "protocol/ascii.hh"

namespace weir::rules {
namespace {

using Ends = std::map<uint32_t, size_t>;

std::string repeated(std::string_view unit, size_t size) {
    std::string text;
    while (text.size() < size)
        text += unit[text.size() % unit.size()];
    return text;
}

Ends found(const Repeats &repeats, const std::string &text) {
    // Exactly as large, so that a sanitizer sees a read past the end.
    const std::vector<uint8_t> bytes(text.begin(), text.end());
    std::vector<Repeats::Hit> hits{{}};
    repeats.find({bytes.data(), bytes.size()}, hits);
    Ends ends;
    for (const Repeats::Hit &hit : hits)
        EXPECT_TRUE(ends.emplace(hit.literal, hit.end).second);
    return ends;
}

/// Where as many bytes as the literal has first repeat as its do, and end as it does.
std::optional<size_t> plain_search(std::string_view literal, size_t period, std::string_view text) {
    for (size_t at = 0; at + literal.size() <= text.size(); ++at) {
        const std::string_view part = text.substr(at, literal.size());
        if (ascii::starts_with(part, part.substr(period)) &&
            ascii::to_lower(part.back()) == ascii::to_lower(literal.back()))
            return at + part.size();
    }
    return {};
}

TEST(Repeats, KnowsThePeriods) {
    for (const char *literal : {"aa", "aAaAaA", "\x90\x90\x90"})
        EXPECT_EQ(Repeats::period_of(literal), 1U) << literal;
    for (const char *literal : {"<><><>", "aBAbaba", "[{[{[{"})
        EXPECT_EQ(Repeats::period_of(literal), 2U) << literal;
    for (const char *literal : {"a", "ab", "ababa", "aaaaaaab", "baaaaaaa", "abcabcabc"})
        EXPECT_EQ(Repeats::period_of(literal), 0U) << literal;
}

TEST(Repeats, OnlyLettersHaveACase) {
    Repeats repeats(1);
    EXPECT_EQ(repeats.add("AAAA"), 0U);
    EXPECT_EQ(repeats.add(std::string(4, '\0')), 1U);
    EXPECT_EQ(repeats.add("aaaa"), 0U);
    EXPECT_EQ(found(repeats, "        aAaAa"), (Ends{{0, 12}}));
}

TEST(Repeats, FindsALiteralAtEveryPlace) {
    for (const std::string_view literal : {"aa", "aaaa", "aaaaaaa", "aaaaaaaa", "ababababa"}) {
        Repeats repeats(Repeats::period_of(literal));
        repeats.add(literal);
        for (size_t before = 0; before < 70; ++before)
            for (size_t after = 0; after < 70; ++after) {
                const std::string start = repeated("012", before).append(literal);
                ASSERT_EQ(found(repeats, start + repeated("345", after)), (Ends{{0, start.size()}}))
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
    for (size_t round = 0; round < 4000; ++round) {
        const size_t period = 1 + round % 2;
        std::string text;
        for (size_t parts = random() % 8; parts != 0; --parts)
            text += repeated("0123456789", random() % 50) +
                    repeated(letters(1 + random() % 3), random() % 30) + letters(random() % 4);
        Repeats repeats(period);
        Ends expected;
        for (size_t count = random() % 6; count != 0; --count) {
            const std::string literal = repeated(letters(period), period + 1 + random() % 22);
            const uint32_t number = repeats.add(literal);
            if (const std::optional<size_t> end = plain_search(literal, period, text))
                expected[number] = *end;
        }
        ASSERT_EQ(found(repeats, text), expected) << "round " << round;
        hits += expected.size();
    }
    EXPECT_GT(hits, 1000U);
}

} // namespace
} // namespace weir::rules
