// What becomes of streams in mid-scan when their patterns are replaced.
#include "engine_rig.hh"
#include "detect/patterns/stream_matcher.hh"

namespace weir::rig {
namespace {

using namespace detect;

class MatchReload : public testing::Test {
  protected:
    void start(const std::string &text, bool is_inline = false) {
        _patterns = std::make_shared<PatternSet>(parse_patterns(text, "old"), "old");
        Subscription filter;
        filter.events = EventKind::data;
        filter.also = StreamMatcher::also_needs;
        filter.is_filter = true;
        filter.make = [this](const Options &options) {
            auto matcher = std::make_unique<StreamMatcher>(_patterns, options, mebibyte, _counters);
            _matcher = matcher.get();
            return matcher;
        };
        Subscription action;
        action.make = [this](const Options &) {
            return subscriber_of([this](const Event &event, Control &) {
                _alerts.push_back(fmt::format("{} at {}", event.signature->id, event.match_end));
            });
        };
        Plan plan;
        plan.add(plan.add(plan.add(Scope{}), filter), action);
        Options options = with_tcp();
        options.flows.forwarding = is_inline;
        _rig = std::make_unique<Rig>(EventKind::error, options, plan);
        _rig->send(talk.handshake());
    }

    void reload(const std::string &text) {
        const std::vector<Pattern> patterns = parse_patterns(text, "new");
        const PatternMapping mapping(*_patterns, patterns);
        _patterns = std::make_shared<PatternSet>(patterns, "new");
        _matcher->replace(_patterns, mapping);
    }
    Lines send(const Data &frame, size_t snap = SIZE_MAX) {
        _rig->send(frame, snap);
        return std::exchange(_alerts, {});
    }
    Lines finish() {
        _rig->finish();
        return _alerts;
    }
    Lines errors() { return _rig->take(); }
    bool drops(const Data &frame) { return _rig->send(frame).drop; }
    uint64_t scanned() const { return _counters.bytes; }

    const Talk talk{};

  private:
    std::shared_ptr<const PatternSet> _patterns;
    MatchCounters _counters;
    StreamMatcher *_matcher = nullptr;
    Lines _alerts;
    std::unique_ptr<Rig> _rig;
};

TEST_F(MatchReload, OnlyAPatternThatStaysMatchesAcrossIt) {
    start("1:/abcd/\n2:/bc/\n3:/z/");
    send(talk.client(0, "ab"));
    reload("4:/abc/\n5:/d/\n3:/z/\n1:/abcd/");
    EXPECT_EQ(send(talk.client(2, "cdz")), (Lines{"5 at 4", "1 at 4", "3 at 5"}));
    EXPECT_EQ(send(talk.client(5, "abcd")), (Lines{"4 at 8", "5 at 9", "1 at 9"}));
}

TEST_F(MatchReload, AnchorsAndSingleMatchesKeepTheirMeaning) {
    start("1:/a/H\n2:/^a.*b$/");
    EXPECT_EQ(send(talk.client(0, "a")), Lines{"1 at 1"});
    reload("1:/a/H\n2:/^a.*b$/\n3:/^a/");
    EXPECT_EQ(send(talk.client(1, "ab")), Lines{});
    EXPECT_EQ(finish(), Lines{"2 at 3"});
}

TEST_F(MatchReload, ANewStreamOrAHoleNeedsOnlyTheNewSet) {
    start("1:/ab/");
    send(talk.client(0, "ax"), 55);
    reload("1:/ab/\n2:/b/");
    EXPECT_EQ(send(talk.client(2, "bab")), (Lines{"2 at 3", "1 at 5", "2 at 5"}));
    EXPECT_EQ(send(talk.server(0, "ab")), (Lines{"1 at 2", "2 at 2"}));
    EXPECT_EQ(scanned(), 6U);
}

TEST_F(MatchReload, AMatchMaySpanSeveral) {
    start("1:/abcd/\n2:/bc/");
    send(talk.client(0, "a"));
    reload("1:/abcd/\n2:/bc/\n3:/b.*d/\n4:/x/");
    send(talk.client(1, "b"));
    reload("3:/b.*d/\n1:/abcd/\n2:/bc/");
    EXPECT_EQ(send(talk.client(2, "c")), Lines{"2 at 3"});
    reload("5:/y/\n1:/abcd/\n3:/b.*d/");
    reload("1:/abcd/\n3:/b.*d/");
    EXPECT_EQ(send(talk.client(3, "dxy")), (Lines{"1 at 4", "3 at 4"}));
}

TEST_F(MatchReload, InlineANewPatternSeesTheBytesJustBeforeIt) {
    start("1:/x/", true);
    send(talk.client(0, Data(300, '-') + "abcd a"));
    send(talk.client(306, "b"));
    reload("1:/x/\n2:/abcd/\n3:/^-.*d/");
    EXPECT_EQ(send(talk.client(307, "cd")), Lines{"2 at 309"});
}

TEST_F(MatchReload, AStreamOutlastsAnyNumberOfThemOnFewScans) {
    start("1:/^a.*b/", true);
    send(talk.client(0, "a"));
    for (uint32_t count = 1; count <= RetiredSets::max_sets + 2; ++count) {
        reload(fmt::format("1:/^a.*b/\n{}:/x/", count + 1));
        ASSERT_FALSE(drops(talk.client(count, "-")));
    }
    EXPECT_EQ(send(talk.client(RetiredSets::max_sets + 3, "b")), Lines{"1 at 260"});
    EXPECT_EQ(errors(), Lines{});
}

TEST_F(MatchReload, TooManySetsInUseEvictTheOldestStream) {
    start("1:/a.*b/", true);
    const auto talk_from = [](size_t number) {
        Talk other;
        other.port += number;
        return other;
    };
    for (size_t number = 0; number <= RetiredSets::max_sets; ++number) {
        send(talk_from(number).client(0, "a"));
        reload(fmt::format("1:/a.*b/\n{}:/x/", number + 2));
    }
    EXPECT_EQ(send(talk_from(1).client(1, "b")), Lines{"1 at 2"});
    EXPECT_TRUE(drops(talk.client(1, "b")));
    EXPECT_EQ(errors(), Lines{"1 > error state_evicted"});
}

TEST_F(MatchReload, ARepeatedLineStillFiresOnceForEachCopy) {
    start("1:/a/\n1:/a/");
    send(talk.client(0, "x"));
    reload("1:/a/\n1:/a/\n1:/a/");
    EXPECT_EQ(send(talk.client(1, "a")), Lines(3, "1 at 2"));
}

} // namespace
} // namespace weir::rig
