// What becomes of streams in mid-scan when their patterns are replaced.
#include "engine_rig.hh"
#include "match/stream_matcher.hh"

namespace weir::rig {
namespace {

class MatchReload : public testing::Test {
  protected:
    void start(const std::string &text) {
        _patterns = std::make_shared<PatternSet>(parse_patterns(text, "old"), "old");
        Subscription filter;
        filter.events = EventKind::data;
        filter.also = StreamMatcher::also_needs;
        filter.is_filter = true;
        filter.make = [this](const Options &options) {
            auto matcher = std::make_unique<StreamMatcher>(_patterns, options.flows.capacity,
                                                           mebibyte, _counters);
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
        _rig = std::make_unique<Rig>(EventSet{}, with_tcp(), plan);
        _rig->send(talk.handshake());
    }

    void reload(const std::string &text) {
        const std::vector<Pattern> patterns = parse_patterns(text, "new");
        const auto succession = std::make_shared<Succession>(*_patterns, patterns);
        _patterns = std::make_shared<PatternSet>(patterns, "new");
        _matcher->replace(_patterns, succession);
    }
    Lines send(const Data &frame, size_t snap = SIZE_MAX) {
        _rig->send(frame, snap);
        return std::exchange(_alerts, {});
    }
    Lines finish() {
        _rig->finish();
        return _alerts;
    }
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

TEST_F(MatchReload, AMatchMaySpanOneOfTwo) {
    start("1:/abc/\n2:/bc/");
    send(talk.client(0, "a"));
    reload("1:/abc/\n2:/bc/\n3:/x/");
    send(talk.client(1, "b"));
    reload("1:/abc/\n2:/bc/");
    EXPECT_EQ(send(talk.client(2, "cx")), Lines{"2 at 3"});
}

TEST_F(MatchReload, ARepeatedLineStillFiresOnceForEachCopy) {
    start("1:/a/\n1:/a/");
    send(talk.client(0, "x"));
    reload("1:/a/\n1:/a/\n1:/a/");
    EXPECT_EQ(send(talk.client(1, "a")), Lines(3, "1 at 2"));
}

} // namespace
} // namespace weir::rig
