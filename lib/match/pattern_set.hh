// Patterns compiled for Hyperscan's stream mode. It is immutable, so engines share it.
#pragma once

#include <memory>
#include <vector>

#include "match/pattern_file.hh"
#include "weir/event.hh"

struct hs_database;

namespace weir {

class PatternSet {
  public:
    /// A match's number indexes these.
    struct Entry {
        Signature signature;
        /// Hyperscan starts afresh after a hole, so these are checked against true offsets.
        uint64_t min_offset;
        uint64_t max_offset;
        bool only_at_start;
    };

    /// Throws `std::runtime_error`, with the file's name, the line and Hyperscan's reason.
    PatternSet(const std::vector<Pattern> &patterns, const std::string &file_name);

    const hs_database *database() const { return _database.get(); }
    const std::vector<Entry> &entries() const { return _entries; }
    /// Bytes of state for each stream that is being scanned.
    size_t stream_size() const;

  private:
    std::shared_ptr<hs_database> _database;
    std::vector<Entry> _entries;
};

/// Which patterns of a set are also in the next one, with the same ID, regex and flags.
struct Succession {
    static constexpr uint32_t removed = UINT32_MAX;

    Succession(const PatternSet &old_set, const std::vector<Pattern> &new_set);
    bool changes_nothing() const { return added == 0 && dropped == 0; }

    std::vector<uint32_t> new_number; ///< by old number
    std::vector<bool> inherited;      ///< by new number
    size_t added = 0;
    size_t dropped = 0;
};

} // namespace weir
