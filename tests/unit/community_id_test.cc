#include "output/eve/community_id.hh"

#include "output_support.hh"

namespace weir::output_test {
namespace {

using namespace output;

std::string printed_id(const Flow &flow, uint16_t seed = 0) {
    return std::string(CommunityId(flow, seed).text());
}

TEST(CommunityId, IsTheSameFromEitherEnd) {
    EXPECT_EQ(printed_id(web_flow()), "1:3k1SoWXs/FltHw2aBCgUTgbDQF4=");
    EXPECT_EQ(printed_id(flow_between(protocol::tcp, "10.0.0.2", 80, "10.0.0.1", 40000)),
              printed_id(web_flow()));
}

TEST(CommunityId, PortsBreakATieOfAddresses) {
    EXPECT_EQ(printed_id(flow_between(protocol::udp, "::1", 256, "::1", 1)),
              printed_id(flow_between(protocol::udp, "::1", 1, "::1", 256)));
}

TEST(CommunityId, BothBytesOfTheSeedCount) {
    EXPECT_NE(printed_id(web_flow(), 1), printed_id(web_flow()));
    EXPECT_NE(printed_id(web_flow(), 256), printed_id(web_flow()));
}

TEST(CommunityId, OnlyPairedIcmpMessagesAreTurnedRound) {
    const auto same_both_ways = [](uint16_t type, uint16_t other) {
        return printed_id(flow_between(protocol::icmp, "10.0.0.2", type, "10.0.0.1", other)) ==
               printed_id(flow_between(protocol::icmp, "10.0.0.1", other, "10.0.0.2", type));
    };
    EXPECT_TRUE(same_both_ways(8, 0));  // echo and its reply
    EXPECT_FALSE(same_both_ways(3, 1)); // host unreachable: a type and a code
}

} // namespace
} // namespace weir::output_test
