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

} // namespace weir
