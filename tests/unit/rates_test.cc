#include "detect/rules/rates.hh"

#include <gtest/gtest.h>

namespace weir::detect::rules {
namespace {

using Verdict = Rates::Verdict;

Verdict match(Rates &rates, uint32_t source, int64_t seconds) {
    Ends ends;
    ends.source = source;
    return rates.admit(Signature{}, {Rate::Kind::detection, Track::source, 2, 60}, ends,
                       seconds * second, 0);
}

TEST(Rates, AFloodOfOtherHostsDoesNotResetARunningCount) {
    Rates rates(10'000);
    EXPECT_EQ(match(rates, 0, 0), Verdict::held_back);
    EXPECT_EQ(match(rates, 0, 1), Verdict::held_back);
    for (uint32_t host = 1; host < 1000; ++host)
        match(rates, host, 2);
    EXPECT_EQ(match(rates, 0, 3), Verdict::admitted);
}

TEST(Rates, AFullTableSaysSoUntilItsCountsExpire) {
    Rates rates(10'000);
    for (uint32_t host = 0; host < 1000; ++host)
        match(rates, host, 0);
    EXPECT_EQ(match(rates, 1000, 60), Verdict::uncounted);
    EXPECT_EQ(match(rates, 1000, 61), Verdict::held_back);
}

} // namespace
} // namespace weir::detect::rules
