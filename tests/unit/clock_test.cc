// Which timestamps the engine's clock believes.
#include "engine/core/clock.hh"

#include <gtest/gtest.h>

namespace weir {
namespace {

using Verdict = Clock::Verdict;

constexpr Time epoch = 1'700'000'000 * second;
constexpr Time day = 86400 * second;

struct Timestamps : testing::Test {
    /// Returns the verdict on the last one.
    Verdict show(Time stamp, size_t count = 1) {
        Verdict verdict = Verdict::none;
        for (size_t i = 0; i < count; ++i)
            verdict = clock.try_step(stamp) ? Verdict::none : clock.observe(stamp);
        return verdict;
    }

    Clock clock;
};

TEST_F(Timestamps, AJumpIsFollowedOnceEnoughPacketsConfirmIt) {
    show(epoch, 100);
    show(epoch + day, Clock::confirmations - 1);
    EXPECT_EQ(std::pair(clock.now(), clock.lead()), std::pair(epoch, day));
    EXPECT_EQ(show(epoch + day), Verdict::confirmed);
    EXPECT_EQ(std::pair(clock.now(), clock.lead()), std::pair(epoch + day, Time{0}));
}

TEST_F(Timestamps, OnePacketOnTheOldTimelineRefutesAJump) {
    show(epoch, 100);
    for (const Verdict expected : {Verdict::refuted, Verdict::repeated}) {
        show(epoch + day, Clock::confirmations - 1);
        EXPECT_EQ(show(epoch + second), expected);
        EXPECT_EQ(clock.now(), epoch + second);
    }
}

TEST_F(Timestamps, AWrongOneDoesNotRideOnAnHonestSilence) {
    show(epoch, 100);
    show(epoch + day, Clock::confirmations - 1);
    show(epoch + 1000 * day);
    EXPECT_EQ(show(epoch + day), Verdict::refuted);
    EXPECT_EQ(clock.now(), epoch + day);
}

TEST_F(Timestamps, ACaptureOfNothingButSilencesIsFollowedAtADistance) {
    for (Time days = 0; days <= 100; ++days)
        show(epoch + days * day);
    EXPECT_EQ(clock.now(), epoch + (101 - Time{Clock::confirmations}) * day);
    clock.conclude();
    EXPECT_EQ(clock.now(), epoch + 100 * day);
}

TEST_F(Timestamps, TimeGoesOnAfterAFirstOneAtTheEndOfTime) {
    show(never - 1);
    EXPECT_EQ(show(epoch, 2), Verdict::refuted);
    const Time start = clock.now();
    show(epoch + 400 * second);
    EXPECT_EQ(clock.now() - start, 400 * second);
    EXPECT_EQ(clock.stamp_at(clock.now()), epoch + 400 * second);
}

TEST_F(Timestamps, AfterAStepBackTheClockGoesOnFromWhereItWas) {
    show(epoch, 100);
    for (Time step = 0; step <= 50; ++step)
        show(epoch - day + step * second);
    EXPECT_EQ(clock.now(), epoch + 50 * second);
}

} // namespace
} // namespace weir
