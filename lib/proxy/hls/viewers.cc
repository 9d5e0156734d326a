#include "proxy/hls/viewers.hh"

#include <algorithm>
#include <functional>
#include <utility>

namespace weir::proxy::hls {
namespace {

/// A link's rate is forgotten this long after the next request was due.
constexpr Time rate_lifetime = 10 * second;

size_t hash_of(std::string_view target) {
    return std::hash<std::string_view>()(target);
}

} // namespace

/// A player may ask again for its last segment in another rendition, or for two segments at once.
/// Anything else is a seek, after which its buffer is empty.
bool Viewers::Video::is_continued_by(uint64_t sequence) const {
    return next_sequence && sequence + 1 >= *next_sequence && sequence <= *next_sequence + 1;
}

size_t Viewers::memory() const {
    const std::lock_guard lock(_mutex);
    return _viewers.memory();
}

std::shared_ptr<Viewers::Videos> Viewers::videos_of(const std::string &key) {
    const std::shared_ptr<Videos> *found = _viewers.find(key);
    return found ? *found : nullptr;
}

void Viewers::store(std::string key, const std::shared_ptr<Videos> &videos) {
    size_t size = 0;
    for (const Video &video : *videos) {
        size += sizeof video + video.master.size();
        for (const Rendition &rendition : video.renditions)
            size += sizeof rendition + rendition.target.size();
        for (const auto &entries : video.segments)
            size += sizeof entries + (entries ? entries->size() * sizeof(Entry) : 0);
    }
    _viewers.put(std::move(key), videos, size);
}

void Viewers::learn(const std::string &key, const std::string &target, Playlist playlist) {
    std::vector<Entry> entries;
    entries.reserve(playlist.segments.size());
    for (const ListedSegment &segment : playlist.segments)
        entries.push_back({hash_of(segment.target), segment.sequence, segment.duration});
    std::sort(entries.begin(), entries.end(),
              [](const Entry &a, const Entry &b) { return a.hash < b.hash; });

    const std::lock_guard lock(_mutex);
    std::shared_ptr<Videos> videos = videos_of(key);
    if (const size_t count = playlist.renditions.size(); count != 0) {
        videos = videos ? videos : std::make_shared<Videos>();
        const auto old = std::find_if(videos->begin(), videos->end(),
                                      [&](const Video &video) { return video.master == target; });
        Video video{target, std::move(playlist.renditions), {}};
        video.segments.resize(count);
        if (old != videos->end()) {
            if (old->renditions == video.renditions)
                video = std::move(*old);
            videos->erase(old);
        }
        videos->insert(videos->begin(), std::move(video));
        videos->resize(std::min(videos->size(), max_videos));
    } else if (videos) {
        for (Video &video : *videos)
            for (size_t at = 0; at < video.renditions.size(); ++at)
                if (video.renditions[at].target == target)
                    video.segments[at] = entries;
    }
    if (videos)
        store(key, videos);
}

/// The two keys get separate copies, so that each is charged for what it goes on to learn.
void Viewers::add_alias(const std::string &key, std::string alias) {
    const std::lock_guard lock(_mutex);
    if (const auto videos = videos_of(key); videos && alias != key)
        store(std::move(alias), std::make_shared<Videos>(*videos));
}

Viewers::Listing Viewers::find_playlist(const std::string &key, std::string_view target) {
    const std::lock_guard lock(_mutex);
    const auto videos = videos_of(key);
    if (!videos)
        return Listing::unknown;
    for (const Video &video : *videos) {
        if (video.master == target)
            return Listing::learned;
        for (size_t at = 0; at < video.renditions.size(); ++at)
            if (video.renditions[at].target == target)
                return video.segments[at] ? Listing::learned : Listing::named;
    }
    return Listing::unknown;
}

std::optional<KnownSegment> Viewers::find_segment(const std::string &key, std::string_view target,
                                                  Time now) {
    const size_t hash = hash_of(target);
    const std::lock_guard lock(_mutex);
    const auto videos = videos_of(key);
    if (!videos)
        return std::nullopt;
    for (const Video &video : *videos)
        for (size_t at = 0; at < video.renditions.size(); ++at) {
            const auto &entries = video.segments[at];
            if (!entries)
                continue;
            const auto entry = std::partition_point(entries->begin(), entries->end(),
                                                    [&](const Entry &e) { return e.hash < hash; });
            if (entry == entries->end() || entry->hash != hash)
                continue;
            KnownSegment found;
            found.master = video.master;
            found.sequence = entry->sequence;
            found.duration = entry->duration;
            found.bandwidth = video.renditions[at].bandwidth;
            for (const Rendition &other : video.renditions)
                if (other.bandwidth < found.bandwidth)
                    found.lower.push_back(other);
            // A player that is starting has no buffer. It is expected to wait for as long as the
            // segment plays.
            found.runs_dry_at =
                video.is_continued_by(found.sequence) ? video.runs_dry_at : now + found.duration;
            if (now < video.delivered_at + found.duration + rate_lifetime)
                found.rate = video.rate;
            return found;
        }
    return std::nullopt;
}

void Viewers::add_delivery(const std::string &key, const KnownSegment &segment, Time arrival,
                           std::optional<uint64_t> rate) {
    const std::lock_guard lock(_mutex);
    const auto videos = videos_of(key);
    if (!videos)
        return;
    for (Video &video : *videos) {
        if (video.master != segment.master)
            continue;
        if (!video.is_continued_by(segment.sequence))
            video.runs_dry_at = arrival + segment.duration;
        else if (segment.sequence + 1 != video.next_sequence)
            video.runs_dry_at = std::max(video.runs_dry_at, arrival) + segment.duration;
        video.next_sequence = segment.sequence + 1;
        video.delivered_at = arrival;
        video.rate = rate;
    }
}

} // namespace weir::proxy::hls
