// The path meter, the control of the level of compression, and the table of shared chunks.
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "proxy/compress/level_control.hh"
#include "proxy/net/path_meter.hh"
#include "proxy/share/chunk_table.hh"

namespace weir::proxy {
namespace {

/// A connection with a round trip of 50 ms, whose sender always has more to send.
struct MeteredLink {
    MeteredLink() {
        sample.segment_size = 1000;
        sample.round_trip = sample.min_round_trip = 50 * millisecond;
        sample.unsent = 4000;
    }
    const Path &carry(uint64_t rate, Time span) {
        constexpr Time step = 20 * millisecond;
        for (; span > 0; span -= step) {
            sample.acknowledged += rate * step / second;
            sample.busy_time += step;
            meter.add(sample);
        }
        return meter.path();
    }

    TcpSample sample;
    PathMeter meter;
};

TEST(PathMeter, FollowsAFallOfTheRateWithinASecond) {
    MeteredLink link;
    link.sample.is_in_slow_start = false;

    EXPECT_NEAR(link.carry(1'000'000, second).rate, 1'000'000, 10'000);
    EXPECT_NEAR(link.carry(250'000, second).rate, 250'000, 10'000);
    EXPECT_TRUE(link.meter.path().is_saturated);
}

TEST(PathMeter, TakesSlowStartForALowerBoundUntilAQueueBuildsUp) {
    MeteredLink link;

    EXPECT_FALSE(link.carry(100'000, 200 * millisecond).is_saturated);
    EXPECT_NEAR(link.meter.path().rate, 100'000, 1000);
    link.sample.round_trip *= 2;
    EXPECT_TRUE(link.carry(100'000, 400 * millisecond).is_saturated);
}

TEST(PathMeter, DoesNotTakeAQuietSenderForASlowLink) {
    MeteredLink link;
    link.sample.is_in_slow_start = false;
    link.carry(1'000'000, second);
    link.sample.unsent = 0;
    link.meter.add(link.sample);

    EXPECT_NEAR(link.carry(5000, 5 * second).rate, 1'000'000, 10'000);
}

TEST(PathMeter, HoldsBytesBackOnlyFromAQueueInTheNetwork) {
    MeteredLink link;
    const auto holds_back = [&](uint64_t in_flight, Time round_trip, uint64_t rate, Time span) {
        link.sample.in_flight = in_flight;
        link.sample.round_trip = round_trip;
        link.carry(rate, span);
        return link.meter.time_to_hold_back() > 0;
    };

    EXPECT_FALSE(holds_back(60'000, 50 * millisecond, 100'000, second));
    EXPECT_TRUE(holds_back(60'000, second, 100'000, second));
    EXPECT_FALSE(holds_back(40'000, second, 100'000, second));
    EXPECT_FALSE(holds_back(3000, second, 1000, 3 * second)) << "a few segments may always go";
    EXPECT_TRUE(holds_back(60'000, second, 0, 5 * second));
    EXPECT_FALSE(holds_back(60'000, second, 0, 6 * second)) << "the socket's timeout takes over";
}

TEST(PathMeter, HoldsBackAReplyThatIsWrittenToAnIdleConnectionAllAtOnce) {
    MeteredLink link;
    link.sample.round_trip = second;
    link.carry(100'000, second);
    link.sample.unsent = 0;
    link.meter.add(link.sample);

    link.meter.add_written(40'000);
    EXPECT_EQ(link.meter.time_to_hold_back(), 0);
    link.meter.add_written(20'000);
    EXPECT_GT(link.meter.time_to_hold_back(), 0);

    link.sample.unsent = 60'000;
    link.meter.add(link.sample);
    EXPECT_EQ(link.meter.time_to_hold_back(), 0) << "these bytes wait for the client's window";
}

/// Whether the meter still holds back, after probes that took so long to arrive. With `is_watching`,
/// it looks at the link just before each does.
bool holds_back_after(const std::vector<Time> &delays, bool is_watching = true) {
    MeteredLink link;
    link.sample.round_trip = 2 * second;
    link.carry(100'000, second);
    const auto holds_back = [&](uint64_t in_flight) {
        link.sample.in_flight = in_flight;
        link.carry(100'000, 20 * millisecond);
        return link.meter.time_to_hold_back() != 0;
    };
    for (const Time delay : delays) {
        EXPECT_TRUE(holds_back(200'000));
        EXPECT_FALSE(holds_back(30'000));
        link.carry(30'000 * second / delay, delay);
        if (is_watching)
            link.meter.time_to_hold_back();
        link.carry(100'000, second);
    }
    return holds_back(200'000);
}

TEST(PathMeter, StopsHoldingBackFromAQueueThatAnotherConnectionKeepsFull) {
    constexpr Time prompt = 400 * millisecond;
    constexpr Time late = 2 * second;

    EXPECT_FALSE(holds_back_after({late, late, late}));
    EXPECT_TRUE(holds_back_after({prompt, prompt, prompt}));
    EXPECT_TRUE(holds_back_after({late, late, prompt, late, late}));
    EXPECT_TRUE(holds_back_after({late, late, late}, false)) << "none was seen to be late";
}

int level_after(uint64_t window, uint64_t in_flight, uint64_t unsent, double load = 0) {
    Path path;
    path.window = window;
    path.in_flight = in_flight;
    path.unsent = unsent;
    LevelControl control;
    control.adjust(path, 5000, load);
    return control.choose(load);
}

TEST(LevelControl, RisesWhileTheLinkIsTheBottleneckAndFallsWhileTheProcessorIs) {
    EXPECT_EQ(level_after(100'000, 100'000, 1), 9);
    EXPECT_EQ(level_after(15'000, 5000, 0), 9);
    EXPECT_EQ(level_after(100'000, 80'000, 0), 6);
    EXPECT_EQ(level_after(100'000, 20'000, 0), 1);
    EXPECT_EQ(level_after(15'000, 0, 0), 1);
    EXPECT_EQ(level_after(100'000, 100'000, 1, 2), 1);
}

TEST(LevelControl, OnlyStoresWhileTheLinkIsFasterThanAnyLevel) {
    LevelControl control;
    Path path;
    path.rate = 1'000'000'000 / 8;
    control.adjust(path, 5000, 0);
    EXPECT_EQ(control.choose(0), 0);
    path.rate = 240'000'000 / 8;
    control.adjust(path, 5000, 0);
    EXPECT_GT(control.choose(2), 0);
}

std::string noise(size_t size, std::minstd_rand &random) {
    std::string bytes(size, '\0');
    for (char &byte : bytes)
        byte = static_cast<char>(random() >> 8);
    return bytes;
}

TEST(ChunkTable, KeepsLittleMoreOfAPageThanItsOwnBytes) {
    std::minstd_rand random(1);
    ChunkTable table(64 * mebibyte);
    // A page without variety has only forced cuts, so each change may cost one chunk of the most size.
    for (const auto &[page, most_new] : {std::pair(noise(300'000, random), 10'000),
                                         std::pair(std::string(300'000, 'x'), 25'000)}) {
        const ChunkTable::Shared first = table.share(page);
        for (int round = 0; round < 50; ++round) {
            std::string other = page;
            for (int change = 0; change < 5; ++change)
                other.replace(random() % other.size(), random() % 60, noise(random() % 60, random));
            const ChunkTable::Shared shared = table.share(other);

            ASSERT_EQ(shared.bytes.text(), other);
            EXPECT_GT(shared.found_size, other.size() - most_new);
        }
    }
}

TEST(ChunkTable, StopsGrowingAtItsCapacityAndForgetsWhatNoBodyHas) {
    std::minstd_rand random(2);
    ChunkTable table(100'000);
    const std::string kept = noise(50'000, random);
    const std::string large = noise(1'000'000, random);
    const ChunkTable::Shared body = table.share(kept);

    EXPECT_EQ(table.share(large).bytes.text(), large);
    EXPECT_TRUE(table.is_full());
    EXPECT_LT(table.size(), 150'000U);
    EXPECT_GT(table.sweep(), 40'000U);
    EXPECT_LT(table.size(), 60'000U);
    EXPECT_EQ(table.share(kept).found_size, kept.size());
    EXPECT_EQ(table.sweep(), kept.size());
    EXPECT_EQ(table.share(large).found_size, 0U);
}

} // namespace
} // namespace weir::proxy
