// Prefixes, interval sets, sizes and the per-flow pool.
#include <gtest/gtest.h>

#include "base/ip_address.hh"
#include "base/per_flow_pool.hh"
#include "base/quantity.hh"

namespace weir::base_values_test {
namespace {

TEST(IpPrefix, SpansItsNetwork) {
    const IpPrefix host = parse_ip_prefix("10.1.2.3/8").value();
    EXPECT_TRUE(host.has_host_bits());
    EXPECT_TRUE(host.range().low.bits == 0x0a00'0000 && host.range().high.bits == 0x0aff'ffff);
    EXPECT_TRUE(parse_ip_prefix("0.0.0.0/0").value().range().high.bits == UINT32_MAX);
    EXPECT_TRUE(parse_ip_prefix("::/0").value().range().high.bits == ~__uint128_t{0});
    EXPECT_FALSE(parse_ip_prefix("::1").value().has_host_bits());
}

TEST(IpPrefix, TellsABadAddressFromABadLength) {
    EXPECT_FALSE(parse_ip_prefix("10.0.0/8"));
    for (const char *text : {"10.0.0.0/33", "::/129", "10.0.0.0/", "10.0.0.0/-1"})
        EXPECT_FALSE(parse_ip_prefix(text).value().length) << text;
}

TEST(IntervalSet, JoinsWhatOverlaps) {
    const IntervalSet<uint16_t> set({{20, 30}, {1, 10}, {2, 3}, {30, 65535}});
    EXPECT_EQ(set.intervals().size(), 2U);
    EXPECT_EQ(set.size(), 65526U);
    EXPECT_TRUE(set.has(10) && set.has(20) && set.has(65535));
    EXPECT_FALSE(set.has(0) || set.has(11) || set.has(19));
}

TEST(Size, IsExactOrRefused) {
    EXPECT_EQ(parse_size("64 KiB"), 65536U);
    EXPECT_EQ(parse_size("1.5k"), 1536U);
    EXPECT_EQ(parse_size("18446744073709551615"), UINT64_MAX);
    for (const char *text : {"", "K", "1.5", "1.2.5K", "-1", "1ib", "16777216T"})
        EXPECT_FALSE(parse_size(text)) << text;
}

struct Weighed {
    size_t bytes = 0;
    size_t footprint() const { return bytes; }
};

TEST(PerFlowPool, EvictsTheOldestAndWhatCanNeverFit) {
    uint64_t evictions = 0;
    std::vector<uint32_t> evicted;
    PerFlowPool<Weighed> pool(4, 2500, evictions);
    const auto grow = [&](uint32_t slot, size_t bytes) {
        pool.obtain(slot).bytes = bytes;
        pool.touch(slot, [&](uint32_t victim) { evicted.push_back(victim); });
    };
    for (const uint32_t slot : {0, 1, 0, 2})
        grow(slot, 1000);
    EXPECT_EQ(evicted, std::vector<uint32_t>{1});
    EXPECT_FALSE(pool.find(1));

    grow(2, 3000);
    EXPECT_EQ(evicted, (std::vector<uint32_t>{1, 0, 2}));
    EXPECT_EQ(evictions, 3U);
    EXPECT_EQ(pool.obtain(2).bytes, 0U);
}

} // namespace
} // namespace weir::base_values_test
