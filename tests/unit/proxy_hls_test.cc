// The parts of AdaptHLS that need no connection. tests/test_adapt_hls.py has the rest.
#include <gtest/gtest.h>

#include <random>

#include "hls_segments.hh"
#include "proxy/hls/link_watch.hh"
#include "proxy/hls/policy.hh"
#include "proxy/hls/viewers.hh"

namespace weir::proxy::hls {
namespace {

using sample::Recipe;

const Location site{"example.test", "/video/master.m3u8?token=1"};

TEST(HlsPlaylist, ResolvesUrisOnItsOwnHost) {
    EXPECT_EQ(resolve(site, "low/a.m3u8"), "/video/low/a.m3u8");
    EXPECT_EQ(resolve(site, "../../%61.ts?t=a:b/../c#part"), "/a.ts?t=a:b/../c");
    EXPECT_EQ(resolve(site, "?low"), "/video/master.m3u8?low");
    EXPECT_EQ(resolve(site, "/a"), "/a");
    EXPECT_EQ(resolve(site, "//example.test/a"), "/a");
    EXPECT_EQ(resolve(site, "HTTPS://Example.Test:443/a"), "/a");
    for (const char *uri : {"http://other.test/a", "http://example.test:81/a", "//example.test",
                            "http://example.test@other.test/a", "file:/a", "a b", "a\rb", ""})
        EXPECT_EQ(resolve(site, uri), std::nullopt) << uri;
    EXPECT_EQ(resolve(site, std::string(max_target_size, 'a')), std::nullopt);
}

TEST(HlsPlaylist, ListsTheRenditionsThatMayHaveH264) {
    const Playlist playlist = parse_playlist(
        "\xEF\xBB\xBF#EXTM3U\r\n"
        "#EXT-X-STREAM-INF:AVERAGE-BANDWIDTH=1,CODECS=\"mp4a.40.2,avc1.4d\",BANDWIDTH=900\r\nhi\r\n"
        "#EXT-X-STREAM-INF:NAME=\"a,BANDWIDTH=5\",BANDWIDTH=300\r\n\r\n# a comment\r\nlo\r\n"
        "#EXT-X-STREAM-INF:BANDWIDTH=64,CODECS=\"mp4a.40.2\"\r\naudio\r\n"
        "#EXT-X-STREAM-INF:BANDWIDTH=200,CODECS=\"hvc1.1\"\r\nhevc\r\n"
        "#EXT-X-STREAM-INF:BANDWIDTH=100\r\nhttp://other.test/lo\r\n",
        site);

    EXPECT_EQ(playlist.renditions,
              (std::vector<Rendition>{{"/video/lo", 300}, {"/video/hi", 900}}));
}

TEST(HlsPlaylist, ListsOnlyPlainSegmentsButNumbersAll) {
    const Playlist playlist = parse_playlist("#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:10\n#EXTINF:2.5,\na\n"
                                             "#EXTINF:2,\n#EXT-X-BYTERANGE:5@0\nrange\n"
                                             "#EXT-X-KEY:METHOD=SAMPLE-AES\n#EXTINF:2,\nsecret\n"
                                             "#EXT-X-KEY:METHOD=NONE\n#EXTINF:61,\nlong\n"
                                             "#EXTINF:3,title\nb\n"
                                             "#EXT-X-MAP:URI=\"i\"\n#EXTINF:2,\nfragment\n",
                                             site);

    ASSERT_EQ(playlist.segments.size(), 2U);
    EXPECT_EQ(playlist.segments[0].duration, 2500 * millisecond);
    EXPECT_EQ(playlist.segments[1].target, "/video/b");
    EXPECT_EQ(playlist.segments[1].sequence, 14U);
}

TEST(HlsPlaylist, IsEmptyIfInvalidOrOverALimit) {
    const auto count = [](const char *start, const char *entry, size_t repeats) {
        std::string text = start;
        while (repeats-- > 0)
            text += entry;
        const Playlist playlist = parse_playlist(text, site);
        return playlist.segments.size() + playlist.renditions.size();
    };
    const char *segment = "#EXTINF:1\na\n";
    const char *rendition = "#EXT-X-STREAM-INF:BANDWIDTH=1\na\n";

    EXPECT_EQ(count("#EXTM3U\n", segment, max_segments), max_segments);
    EXPECT_EQ(count("#EXTM3U\n", segment, max_segments + 1), 0U);
    EXPECT_EQ(count("#EXTM3U\n", rendition, max_renditions), max_renditions);
    EXPECT_EQ(count("#EXTM3U\n", rendition, max_renditions + 1), 0U);
    EXPECT_EQ(count("<html>\n", segment, 1), 0U);
    EXPECT_EQ(count("#EXTM3U\n#EXTINF:1\na\n", rendition, 1), 0U);
    EXPECT_EQ(count("#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:-1\n", segment, 1), 0U);
}

Segment segment_of(const Recipe &recipe) {
    Segment segment = parse_segment(sample::stream(recipe)).value_or(Segment());
    EXPECT_EQ(segment.frames.size(), recipe.frames);
    return segment;
}

Recipe lower_than(Recipe recipe) {
    recipe.frame_size /= 9;
    recipe.fill = 'l';
    return recipe;
}

/// One letter for each frame of the spliced segment, which says where it came from.
std::string spliced(const Recipe &high, size_t from, const Recipe &low, CutKind kind) {
    const Segment original = segment_of(high);
    const auto result = splice(original, from, segment_of(low), kind);
    if (!result)
        return "none";
    sample::check_splice(original, from, *result);
    std::string letters;
    for (const Frame &frame : result->frames)
        letters += frame.data[frame.data.find_last_not_of('\0')];
    return letters;
}

TEST(HlsSegment, IsRefusedIfDamagedOrOfAnotherCodec) {
    const std::string whole = sample::stream({});
    const auto with_bits = [&](size_t offset, char bits) {
        std::string changed = whole;
        changed[offset] = static_cast<char>(changed[offset] ^ bits);
        return changed;
    };
    const size_t third_packet = 2 * TsPacket::size;
    Recipe hevc;
    hevc.stream_type = 0x24;

    EXPECT_TRUE(parse_segment(whole));
    EXPECT_FALSE(parse_segment(sample::stream(hevc)));
    EXPECT_FALSE(parse_segment(whole.substr(0, whole.size() - 1)));
    EXPECT_FALSE(parse_segment(whole.substr(third_packet)));
    EXPECT_FALSE(parse_segment(with_bits(third_packet, 1))) << "no sync byte";
    EXPECT_FALSE(parse_segment(with_bits(third_packet + 3, '\x80'))) << "scrambled";
    EXPECT_FALSE(parse_segment(with_bits(third_packet + 3, 1))) << "a gap in the counter";
    EXPECT_FALSE(parse_segment(with_bits(whole.find("\5hhh"), 4))) << "no key frame at the start";
}

TEST(HlsSplice, GoesOnAtTheLowerRenditionsNextKeyFrame) {
    const Recipe high;
    Recipe low = lower_than(high);

    EXPECT_EQ(spliced(high, 0, low, CutKind::at_key_frame), "llllllllllll");
    EXPECT_EQ(spliced(high, 4, low, CutKind::at_key_frame), "hhhhllllllll");
    EXPECT_EQ(spliced(high, 9, low, CutKind::at_key_frame), "none");
    EXPECT_EQ(spliced(high, 1, low, CutKind::at_once), "hhllllllll");
    EXPECT_EQ(spliced(high, 9, low, CutKind::at_once), "hhhhhhhhhh");
    low.key_interval = 5;
    EXPECT_EQ(spliced(high, 4, low, CutKind::at_key_frame), "hhhhhlllllll");
}

TEST(HlsSplice, TakesHalfTheFrameRate) {
    Recipe low = lower_than({});
    low.frames = 6;
    low.key_interval = 2;
    low.interval = 2 * sample::frame_ticks;

    EXPECT_EQ(spliced({}, 4, low, CutKind::at_key_frame), "hhhhllll");
}

TEST(HlsSplice, RefusesARenditionThatIsNotAligned) {
    std::vector<Recipe> others(5, lower_than({}));
    others[0].first_pts += sample::frame_ticks;
    others[1].frames += 1;
    others[2].frames -= 1;
    others[3].video_pid = 0x200;
    others[4].delay = sample::frame_ticks;

    for (const Recipe &low : others)
        EXPECT_EQ(spliced({}, 4, low, CutKind::at_key_frame), "none") << &low - others.data();
}

TEST(HlsSplice, KeepsEveryTimestampWhateverTheSizesAndEvenWhereTheClockWraps) {
    std::mt19937 random(1);
    for (int round = 0; round < 500; ++round) {
        Recipe high;
        high.frame_size = 9 + random() % 4000;
        high.delay = static_cast<Ticks>(random() % 3) * sample::frame_ticks;
        high.first_pts = timestamp_mask - static_cast<Ticks>(random() % 20) * sample::frame_ticks;
        Recipe low = lower_than(high);
        low.delay = 0;
        const Segment original = segment_of(high);
        const size_t from = random() % 9;

        const Segment result =
            splice(original, from, segment_of(low), CutKind::at_key_frame).value_or(Segment());

        sample::check_splice(original, from, result);
        ASSERT_EQ(result.frames.size(), original.frames.size());
        for (size_t at = 0; at < result.frames.size(); ++at) {
            EXPECT_EQ(result.frames[at].pts, original.frames[at].pts);
            EXPECT_EQ(result.frames[at].dts, original.frames[at].dts);
        }
    }
}

/// A segment of 4 seconds and about 1 Mbit/s, with key frames at 0 and 2 seconds.
class HlsPolicy : public testing::Test {
  protected:
    /// The plan in words, when the frames before `next` have been sent.
    std::string plan(size_t next, uint64_t kilobits, Time buffered, bool may_drop_frames = true) {
        Progress progress;
        progress.sent = _segment.offset_of(next);
        progress.portion = 4096;
        progress.rate = kilobits * 125;
        progress.elapsed = next == 0 ? 0 : 2 * second;
        progress.duration = 4 * second;
        progress.buffered = buffered;
        const std::vector<Rendition> lower{{"low", 100'000}, {"middle", 400'000}};
        const auto made = plan_switch(_segment, progress, 1'000'000, lower, may_drop_frames);
        if (!made)
            return "none";
        return lower[made->rendition].target +
               (made->kind == CutKind::at_once ? " drops after " : " from ") +
               std::to_string(made->frame);
    }

  private:
    Segment _segment = segment_of({100, 50, 4500});
};

TEST_F(HlsPolicy, LeavesASegmentThatIsInTime) {
    EXPECT_EQ(plan(0, 2100, 0), "none");
    EXPECT_EQ(plan(0, 500, 20 * second), "none");
}

TEST_F(HlsPolicy, ChoosesTheBestRenditionThatIsInTime) {
    EXPECT_EQ(plan(0, 500, 8 * second), "none") << "the second key frame is early enough";
    EXPECT_EQ(plan(0, 250, 8 * second), "middle from 0");
    EXPECT_EQ(plan(0, 120, 8 * second), "low from 0");
    EXPECT_EQ(plan(0, 10, 8 * second), "low from 0");
}

TEST_F(HlsPolicy, WaitsUntilTheKeyFrameIsAboutToLeave) {
    EXPECT_EQ(plan(30, 200, 8 * second), "none");
    EXPECT_EQ(plan(48, 200, 8 * second), "middle from 50");
}

TEST_F(HlsPolicy, DropsFramesOnlyAtTheLastMomentAndOnlyIfThatShortensTheStall) {
    EXPECT_EQ(plan(60, 200, 0), "low drops after 60");
    EXPECT_EQ(plan(60, 200, 2 * second), "none");
    EXPECT_EQ(plan(60, 900, 0), "none");
    EXPECT_EQ(plan(60, 200, 0, false), "none");
}

std::optional<uint64_t> rate_after(const std::vector<uint64_t> &steps, Path path) {
    LinkWatch watch(7);
    Time now = 0;
    for (const uint64_t bytes : steps) {
        path.delivered += bytes;
        watch.sample(now += LinkWatch::sample_interval, path);
    }
    return watch.rate();
}

TEST(HlsLinkWatch, GivesARateOnlyWhileTheLinkHoldsTheBytesUp) {
    Path path;
    path.in_flight = 1000;
    EXPECT_EQ(rate_after({0, 100}, path), 7U) << "too early to tell";
    EXPECT_EQ(rate_after({0, 100, 0, 200}, path), std::nullopt) << "slow start";
    EXPECT_EQ(rate_after(std::vector<uint64_t>(11), path), 1U) << "an outage";
    path.is_saturated = true;
    EXPECT_EQ(rate_after({0, 100, 0, 200}, path), 1000U);
    path.in_flight = 0;
    EXPECT_EQ(rate_after({0, 100, 0, 200}, path), std::nullopt) << "the player has paused";
}

void teach(Viewers &viewers, const std::string &key) {
    viewers.learn(key, "/master", {{{"/low", 1}, {"/high", 2}}, {}});
    Playlist media;
    for (uint64_t at = 0; at < 10; ++at)
        media.segments.push_back({"/" + std::to_string(at), at, 4 * second});
    viewers.learn(key, "/high", media);
}

TEST(HlsViewers, EstimatesThePlayersBufferAndForgetsItAtASeek) {
    Viewers viewers(mebibyte);
    teach(viewers, "a");
    const auto find = [&](const char *target, Time now) {
        return viewers.find_segment("a", target, now).value_or(KnownSegment());
    };

    viewers.add_delivery("a", find("/0", 0), second, std::nullopt);
    viewers.add_delivery("a", find("/1", second), 2 * second, std::nullopt);
    viewers.add_delivery("a", find("/1", second), 3 * second, 500);

    EXPECT_EQ(find("/2", 3 * second).runs_dry_at, 9 * second);
    EXPECT_EQ(find("/7", 3 * second).runs_dry_at, 7 * second);
    EXPECT_EQ(find("/2", 3 * second).rate, 500U);
    EXPECT_EQ(find("/2", 60 * second).rate, std::nullopt);
}

TEST(HlsViewers, StaysWithinItsLimits) {
    Viewers viewers(10'000);
    for (int at = 0; at < 100; ++at)
        teach(viewers, std::to_string(at));
    EXPECT_LE(viewers.memory(), 10'000U);
    EXPECT_FALSE(viewers.find_segment("0", "/0", 0));
    EXPECT_TRUE(viewers.find_segment("99", "/0", 0));

    for (size_t at = 0; at < Viewers::max_videos; ++at)
        viewers.learn("99", std::to_string(at), {{{"/other", 1}}, {}});
    EXPECT_FALSE(viewers.find_segment("99", "/0", 0));
}

} // namespace
} // namespace weir::proxy::hls
