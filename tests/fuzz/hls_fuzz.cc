// The playlists and the MPEG transport streams that AdaptHLS reads, and the splicing of two streams.
// Instruments: lib/proxy/hls/splice.cc
#include "../unit/hls_segments.hh"
#include "proxy/hls/playlist.hh"
#include "proxy/hls/splice.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace proxy::hls;

/// It is small enough for the fuzzer's longest input.
sample::Recipe small_recipe(size_t frame_size) {
    return {6, 2, frame_size};
}

void check_target(std::string_view target) {
    EXPECT_EQ(target.substr(0, 1), "/");
    EXPECT_LE(target.size(), max_target_size);
    EXPECT_EQ(target.find_first_of(" \r\n#"), std::string_view::npos);
}

void check_splices(const Segment &segment, const Segment &lower) {
    for (size_t from = 0; from < segment.frames.size(); ++from)
        for (const CutKind kind : {CutKind::at_key_frame, CutKind::at_once})
            if (const auto spliced = splice(segment, from, lower, kind))
                sample::check_splice(segment, from, *spliced);
}

} // namespace

std::vector<std::string> seeds() {
    sample::Recipe delayed = small_recipe(10);
    delayed.delay = sample::frame_ticks;
    return {
        "#EXTM3U\r\n#EXT-X-STREAM-INF:BANDWIDTH=9,CODECS=\"avc1.4d,mp4a\"\r\n../a%41.m3u8?b#c\r\n"
        "#EXT-X-STREAM-INF:BANDWIDTH=3\nhttps://example.test:443/b\n",
        "\xEF\xBB\xBF#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:7\n#EXTINF:2.5,\na.ts\n#EXT-X-BYTERANGE:1\nb\n"
        "#EXT-X-KEY:METHOD=NONE\n#EXTINF:1\n//example.test/c\n#EXT-X-MAP:URI=\"d\"\n",
        sample::stream(small_recipe(200)),
        sample::stream(delayed),
    };
}

void run(std::string_view input) {
    const Playlist playlist = parse_playlist(input, {"example.test", "/video/master.m3u8?a"});
    for (const Rendition &rendition : playlist.renditions)
        check_target(rendition.target);
    for (const ListedSegment &listed : playlist.segments)
        check_target(listed.target);

    static const auto intact = parse_segment(sample::stream(small_recipe(50)));
    if (const auto segment = parse_segment(std::string(input)); segment && intact) {
        check_splices(*segment, *segment);
        check_splices(*segment, *intact);
        check_splices(*intact, *segment);
    }
}

} // namespace weir::fuzz
