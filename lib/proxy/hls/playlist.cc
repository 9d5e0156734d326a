#include "proxy/hls/playlist.hh"

#include <algorithm>
#include <utility>

#include "base/ascii.hh"
#include "proxy/http/path.hh"
#include "proxy/http/syntax.hh"

namespace weir::proxy::hls {
namespace {

bool skip_prefix(std::string_view &text, std::string_view prefix) {
    if (!ascii::starts_with(text, prefix))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view without_default_port(std::string_view host) {
    const size_t colon = std::min(host.rfind(':'), host.size());
    const std::string_view port = host.substr(colon);
    return port == ":80" || port == ":443" ? host.substr(0, colon) : host;
}

/// The value of an attribute in a tag's list, without its quotes. It is empty if there is none.
std::string_view attribute(std::string_view list, std::string_view name) {
    while (!list.empty()) {
        std::string_view value = take_member(list);
        if (ascii::take_until(value, '=') == name)
            return skip_prefix(value, "\"") ? ascii::take_until(value, '"') : value;
    }
    return {};
}

/// Reads the number of seconds in `EXTINF`. It is 0 if that is malformed or too large.
Time duration_in(std::string_view value) {
    std::string_view fraction = ascii::trim(ascii::take_until(value, ','));
    const auto seconds = decimal(ascii::take_until(fraction, '.'));
    std::string digits(fraction.substr(0, 3));
    digits.resize(3, '0');
    const auto thousandths = decimal(digits);
    if (!seconds || !thousandths || *seconds > max_segment_duration / second)
        return 0;
    const Time duration = static_cast<Time>(*seconds * 1000 + *thousandths) * millisecond;
    return duration <= max_segment_duration ? duration : 0;
}

/// Keeps what the tags so far say about the next URI.
class PlaylistReader {
  public:
    explicit PlaylistReader(const Location &location) : _location(location) {}

    /// These two return false if the playlist is not valid, or is over a limit.
    bool read_tag(std::string_view value) {
        const std::string_view name = ascii::take_until(value, ':');
        if (name == "#EXT-X-STREAM-INF") {
            _stream = value;
        } else if (name == "#EXTINF") {
            _duration = duration_in(value);
        } else if (name == "#EXT-X-BYTERANGE" || name == "#EXT-X-GAP") {
            _is_whole_file = false;
        } else if (name == "#EXT-X-KEY") {
            _is_encrypted = attribute(value, "METHOD") != "NONE";
        } else if (name == "#EXT-X-MAP") {
            _needs_map = true;
        } else if (name == "#EXT-X-MEDIA-SEQUENCE") {
            const auto sequence = decimal(value);
            _sequence = sequence.value_or(0);
            return sequence.has_value();
        }
        // In a delta update the segments cannot be numbered by counting them.
        return name != "#EXT-X-I-FRAMES-ONLY" && name != "#EXT-X-SKIP";
    }

    bool read_uri(std::string_view uri) {
        if (const auto stream = std::exchange(_stream, std::nullopt))
            add_rendition(uri, *stream);
        else
            add_segment(uri);
        return _rendition_count <= max_renditions && _segment_count <= max_segments &&
               (_rendition_count == 0 || _segment_count == 0) && _size <= 4 * max_playlist_size;
    }

    Playlist playlist;

  private:
    void add_rendition(std::string_view uri, std::string_view attributes) {
        ++_rendition_count;
        const uint64_t bandwidth = decimal(attribute(attributes, "BANDWIDTH")).value_or(0);
        const std::string_view codecs = attribute(attributes, "CODECS");
        const bool may_be_h264 =
            codecs.empty() || ascii::contains(codecs, "avc1") || ascii::contains(codecs, "avc3");
        if (auto target = resolve(_location, uri); target && bandwidth != 0 && may_be_h264)
            playlist.renditions.push_back({std::move(*target), bandwidth});
    }

    void add_segment(std::string_view uri) {
        ++_segment_count;
        auto target = resolve(_location, uri);
        if (target && _duration != 0 && _is_whole_file && !_is_encrypted && !_needs_map) {
            _size += target->size();
            playlist.segments.push_back({std::move(*target), _sequence, _duration});
        }
        ++_sequence;
        _duration = 0;
        _is_whole_file = true;
    }

    Location _location;
    std::optional<std::string_view> _stream;
    uint64_t _sequence = 0;
    Time _duration = 0;
    size_t _rendition_count = 0;
    size_t _segment_count = 0;
    /// Of all targets together. Short URIs under a long folder make it larger than the text.
    size_t _size = 0;
    bool _is_whole_file = true;
    bool _is_encrypted = false;
    bool _needs_map = false;
};

} // namespace

std::optional<std::string> resolve(const Location &base, std::string_view uri) {
    uri = uri.substr(0, uri.find('#'));
    if (skip_prefix(uri, "http://") || skip_prefix(uri, "https://") || skip_prefix(uri, "//")) {
        const std::string_view host = ascii::take(uri, uri.find('/'));
        if (!ascii::same(without_default_port(host), without_default_port(base.host)))
            return std::nullopt;
    } else if (uri.find(':') < uri.find_first_of("/?")) {
        return std::nullopt;
    }
    const auto is_visible = [](char byte) { return byte > ' ' && byte < '\x7F'; };
    if (uri.empty() || !std::all_of(uri.begin(), uri.end(), is_visible))
        return std::nullopt;

    const std::string_view path = ascii::take(uri, uri.find('?'));
    std::string target(base.target.substr(0, base.target.find('?')));
    if (!path.empty())
        target.resize(path[0] == '/' ? 0 : target.rfind('/') + 1);
    target += path;
    if (target.size() + uri.size() > max_target_size || !ascii::starts_with(target, "/"))
        return std::nullopt;
    return normal_path(target).append(uri);
}

Playlist parse_playlist(std::string_view text, const Location &location) {
    if (text.size() > max_playlist_size)
        return {};
    skip_prefix(text, "\xEF\xBB\xBF");
    if (ascii::trim(ascii::take_until(text, '\n')) != "#EXTM3U")
        return {};
    PlaylistReader reader(location);
    while (!text.empty()) {
        const std::string_view line = ascii::trim(ascii::take_until(text, '\n'));
        if (!line.empty() && !(line[0] == '#' ? reader.read_tag(line) : reader.read_uri(line)))
            return {};
    }
    std::vector<Rendition> &renditions = reader.playlist.renditions;
    std::stable_sort(renditions.begin(), renditions.end(),
                     [](const auto &a, const auto &b) { return a.bandwidth < b.bandwidth; });
    return std::move(reader.playlist);
}

} // namespace weir::proxy::hls
