// Reads the playlists of HTTP Live Streaming, from RFC 8216.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/exchange.hh"

namespace weir::proxy::hls {

/// A playlist beyond any of these limits is not read.
constexpr size_t max_playlist_size = 2 * mebibyte;
constexpr size_t max_renditions = 32;
constexpr size_t max_segments = 20'000;
/// A rendition or a segment beyond these limits is left out.
constexpr size_t max_target_size = 2048;
constexpr Time max_segment_duration = 60 * second;

/// Where a playlist came from.
struct Location {
    std::string_view host;
    std::string_view target;
};

/// One encoding of a video, which RFC 8216 calls a variant stream.
struct Rendition {
    /// The request target of its media playlist.
    std::string target;
    /// In bits per second.
    uint64_t bandwidth = 0;

    bool operator==(const Rendition &other) const {
        return target == other.target && bandwidth == other.bandwidth;
    }
};

struct ListedSegment {
    std::string target;
    /// Its media sequence number.
    uint64_t sequence = 0;
    Time duration = 0;
};

/// At most one of the two lists has entries.
struct Playlist {
    /// Those of a master playlist that may have H.264 video, from the lowest bandwidth up.
    std::vector<Rendition> renditions;
    /// Those of a media playlist that are whole files, unencrypted, and need no `EXT-X-MAP`.
    std::vector<ListedSegment> segments;
};

/// The normalised request target that a URI stands for, or nothing if it is on another host.
std::optional<std::string> resolve(const Location &base, std::string_view uri);

/// Entries on other hosts are left out. A text that is not a valid playlist has no entries.
Playlist parse_playlist(std::string_view text, const Location &location);

} // namespace weir::proxy::hls
