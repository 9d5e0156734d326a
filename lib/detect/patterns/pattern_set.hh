// Patterns compiled for Hyperscan's stream mode. It is immutable, so engines share it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "detect/patterns/pattern_file.hh"
#include "weir/event.hh"

struct hs_database;

namespace weir::detect {

class PatternSet {
  public:
    /// One pattern. The number of a match is an index into `entries()`.
    struct Entry {
        Signature signature;
        /// Hyperscan counts from zero again after a hole in the stream, so `confirm` checks these
        /// bounds against the true stream offsets.
        uint64_t min_offset;
        uint64_t max_offset;
        bool anchors_to_start;
        bool is_single_match;
    };

    /// Throws `std::runtime_error`, with the file's name, the line and Hyperscan's reason.
    PatternSet(const std::vector<Pattern> &patterns, const std::string &file_name);

    const hs_database *database() const { return _database.get(); }
    const std::vector<Entry> &entries() const { return _entries; }
    /// Bytes of state for each stream that is being scanned.
    size_t stream_size() const;

    /// The number of the pattern for which Hyperscan reported `expression`, unless the match does
    /// not count. `end` is a true stream offset, and `from_start` says that the scan began at 0.
    std::optional<uint32_t> confirm(unsigned expression, uint64_t end, bool from_start) const {
        const uint32_t number = expression / 2;
        const bool is_midstream_form = expression % 2 != 0;
        const Entry &entry = _entries[number];
        if (end < entry.min_offset || end > entry.max_offset ||
            (entry.anchors_to_start && is_midstream_form == from_start))
            return std::nullopt;
        return number;
    }

  private:
    std::shared_ptr<hs_database> _database;
    std::vector<Entry> _entries;
};

/// Which patterns of a set are also in the next one, with the same ID, regex and flags.
struct PatternMapping {
    static constexpr uint32_t removed = UINT32_MAX;

    PatternMapping(const PatternSet &old_set, const std::vector<Pattern> &new_set);
    bool changes_nothing() const { return added == 0 && dropped == 0; }

    std::vector<uint32_t> new_number; ///< by old number
    /// By new number, for the patterns that stay: how many bytes a scan must have seen to find all
    /// that one from the stream's start would find. It is `UINT64_MAX` if there is no such bound.
    std::vector<uint64_t> reach;
    size_t added = 0;
    size_t dropped = 0;
};

} // namespace weir::detect
