// The assets that are known.
#pragma once

#include <list>
#include <map>

#include "apps/assets/asset.hh"
#include "output/json_writer.hh"

namespace weir::apps::assets {

struct Sightings {
    Time first = never;
    Time last = 0;
    uint64_t count = 0;

    void merge(const Sightings &other) {
        *this = {std::min(first, other.first), std::max(last, other.last), count + other.count};
    }
};

class Inventory {
  public:
    /// Returns whether it is new.
    bool note(const Asset &asset, Time time);
    /// Removes the one that has been unseen for longest.
    void evict();
    size_t size() const { return _entries.size(); }

    template <typename Visitor>
    void for_each(Visitor &&visit) const {
        for (const auto &[asset, entry] : _entries)
            visit(asset, entry.sightings);
    }

  private:
    struct Entry {
        Sightings sightings;
        std::list<const Asset *>::iterator place;
    };

    std::map<Asset, Entry> _entries;
    std::list<const Asset *> _by_age;
};

/// Describes the asset in an object that is open.
void add_members(output::JsonWriter json, const Asset &asset);
/// One JSON object a line.
std::string json_table(const std::map<Asset, Sightings> &assets);

} // namespace weir::apps::assets
