#include "io/snort/verdict_cache.hh"

#include <gtest/gtest.h>

namespace weir::io::snort {
namespace {

class SnortVerdictCache : public testing::Test {
  protected:
    using Question = VerdictCache::Question;

    Question next(Direction direction = to_server, bool routine = true) {
        return {handle++, epoch, now, direction, routine};
    }
    /// A packet that Snort has to see.
    Question shown(const Question &packet) {
        EXPECT_EQ(cache.ask(packet), std::nullopt);
        return packet;
    }
    void give_verdict(Verdict verdict, Direction direction = to_server) {
        cache.learn(shown(next(direction)), verdict);
    }

    VerdictCache cache;
    uint32_t handle = UINT32_MAX - 1;
    uint32_t epoch = 1;
    Time now = 100 * second;
};

TEST_F(SnortVerdictCache, OnlyVerdictsOnFlowsLast) {
    for (const Verdict verdict : {Verdict::pass, Verdict::block, Verdict::replace})
        give_verdict(verdict);
    give_verdict(Verdict::blacklist);
    EXPECT_EQ(cache.ask(next()), Verdict::blacklist);
}

TEST_F(SnortVerdictCache, EachDirectionEarnsItsOwn) {
    give_verdict(Verdict::whitelist, to_server);
    give_verdict(Verdict::pass, to_client);
    EXPECT_EQ(cache.ask(next(to_server)), Verdict::whitelist);
    EXPECT_EQ(cache.ask(next(to_client)), std::nullopt);
}

TEST_F(SnortVerdictCache, SnortIsAskedAgainWellWithinItsTimeOut) {
    give_verdict(Verdict::whitelist);
    now += VerdictCache::lifetime - 1;
    EXPECT_EQ(cache.ask(next()), Verdict::whitelist);
    now += 1;
    give_verdict(Verdict::whitelist);
    EXPECT_EQ(cache.ask(next()), Verdict::whitelist);
    now -= 1;
    EXPECT_EQ(cache.ask(next()), std::nullopt);
}

TEST_F(SnortVerdictCache, APassThatWasOnItsWayCancels) {
    const Question first = shown(next());
    const Question later = shown(next());
    cache.learn(first, Verdict::whitelist);
    cache.learn(later, Verdict::pass);
    EXPECT_EQ(cache.ask(next()), std::nullopt);
}

TEST_F(SnortVerdictCache, AnOlderVerdictDoesNotOverrideANewer) {
    const Question first = shown(next());
    cache.learn(shown(next()), Verdict::pass);
    cache.learn(first, Verdict::whitelist);
    EXPECT_EQ(cache.ask(next()), std::nullopt);
}

TEST_F(SnortVerdictCache, AnUnusualPacketVoidsBothDirectionsAndTheVerdictsAheadOfIt) {
    give_verdict(Verdict::whitelist, to_client);
    const Question ahead = shown(next(to_server));
    const Question syn = shown(next(to_server, false));
    cache.learn(ahead, Verdict::whitelist);
    cache.learn(syn, Verdict::whitelist);
    EXPECT_EQ(cache.ask(next(to_server)), std::nullopt);
    EXPECT_EQ(cache.ask(next(to_client)), std::nullopt);
}

TEST_F(SnortVerdictCache, ANewSnortStartsAfresh) {
    give_verdict(Verdict::whitelist);
    ++epoch;
    EXPECT_EQ(cache.ask(next()), std::nullopt);
}

} // namespace
} // namespace weir::io::snort
