// The pattern sets that reloads have replaced, for as long as streams need them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "detect/patterns/stream_scanner.hh"

namespace weir::detect {

/// Hyperscan's state cannot move to another pattern set. So a stream that was open at a reload keeps
/// its old scan beside the new one, and each pattern is left to the oldest scan that knows it. The
/// old scan is closed once a newer one has seen more bytes than its patterns' longest match.
class RetiredSets {
  public:
    static constexpr size_t max_sets = 256;

    /// All scanners append their matches to `found`.
    explicit RetiredSets(Matches &found) : _found(found) {}

    bool empty() const { return _sets.empty(); }
    size_t open_scans() const;
    /// Bytes of Hyperscan's state.
    uint64_t memory() const;
    /// The streams whose scans must be closed before another set can be added. There are none until
    /// `max_sets` is reached.
    std::vector<StreamIndex> streams_in_the_way() const;

    /// Takes the scanner that was in force. `mapping` leads from its patterns to the new ones.
    void add(std::unique_ptr<StreamScanner> scanner, const PatternMapping &mapping);
    /// The stream's scan in the newest set that has one, or null.
    Scan *newest_scan(StreamIndex stream);
    /// Calls `advance` for each old scan that the stream still needs at `offset`. `found` must hold
    /// just the matches of the scan in force, which began at `current_base`. Afterwards it holds
    /// each match once, under its pattern's number in the set that is in force.
    void follow(StreamIndex stream, uint64_t offset, uint64_t current_base,
                const std::function<void(StreamScanner &, Scan &)> &advance);
    void close(StreamIndex stream);

  private:
    /// Counts the sets that have been in force, from 1.
    using Generation = uint32_t;

    struct Set {
        std::unique_ptr<StreamScanner> scanner;
        Generation generation;
        /// By its own numbers: a pattern's number in the set in force, or `PatternMapping::removed`.
        std::vector<uint32_t> current_number;
        /// The longest `PatternMapping::reach` of the patterns that it has and the set before it lacks.
        uint64_t reach = 0;
    };
    using SetIterator = std::vector<Set>::iterator;

    uint64_t base_of_next_scan(SetIterator set, StreamIndex stream, uint64_t current_base);
    void drop_idle_sets();

    std::vector<Set> _sets; ///< the oldest first
    Generation _current = 1;
    /// For each pattern in force, the generation since which it has been in every set.
    std::vector<Generation> _added_in;
    Matches &_found;
};

} // namespace weir::detect
