// What each viewer's playlists have said, and how far its player has got. All threads share it.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/core/lru_map.hh"
#include "proxy/hls/playlist.hh"

namespace weir::proxy::hls {

/// A segment that a viewer has asked for.
struct KnownSegment {
    /// The target of its master playlist.
    std::string master;
    uint64_t sequence = 0;
    Time duration = 0;
    uint64_t bandwidth = 0;
    /// The renditions with less bandwidth, from the lowest up.
    std::vector<Rendition> lower;
    /// When the player will have played all that it has. It is an estimate.
    Time runs_dry_at = 0;
    /// The link's rate during the last segment, if that was recent and the link held it up.
    std::optional<uint64_t> rate;
};

/// A viewer is named by a key, and nothing that is learned for one key is used for another.
class Viewers {
  public:
    /// For each viewer. A further master playlist evicts the oldest.
    static constexpr size_t max_videos = 4;

    /// At `capacity` bytes, the viewers that were seen least recently are evicted.
    explicit Viewers(size_t capacity) : _viewers(capacity) {}

    size_t memory() const;

    /// A media playlist counts only if one of the viewer's master playlists names it.
    void learn(const std::string &key, const std::string &target, Playlist playlist);
    /// Gives a viewer a second key, as when the server has changed its cookies.
    void add_alias(const std::string &key, std::string alias);

    enum class Listing : uint8_t {
        unknown,
        /// A master playlist names it, but it has not passed yet.
        named,
        learned,
    };
    Listing find_playlist(const std::string &key, std::string_view target);
    std::optional<KnownSegment> find_segment(const std::string &key, std::string_view target,
                                             Time now);
    /// The player has the whole segment at `arrival`.
    void add_delivery(const std::string &key, const KnownSegment &segment, Time arrival,
                      std::optional<uint64_t> rate);

  private:
    /// Only the hash of a segment's target is kept, since a film has thousands.
    struct Entry {
        size_t hash;
        uint64_t sequence;
        Time duration;
    };
    struct Video {
        std::string master;
        std::vector<Rendition> renditions;
        /// For each rendition, sorted by hash. There is no list until its playlist has passed.
        std::vector<std::optional<std::vector<Entry>>> segments;
        /// The sequence number that follows the last segment that was delivered.
        std::optional<uint64_t> next_sequence{};
        Time runs_dry_at = 0;
        Time delivered_at = 0;
        std::optional<uint64_t> rate{};

        bool is_continued_by(uint64_t sequence) const;
    };
    /// The newest is first.
    using Videos = std::vector<Video>;

    std::shared_ptr<Videos> videos_of(const std::string &key);
    void store(std::string key, const std::shared_ptr<Videos> &videos);

    mutable std::mutex _mutex;
    LruMap<std::shared_ptr<Videos>> _viewers;
};

} // namespace weir::proxy::hls
