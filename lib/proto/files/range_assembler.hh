// Joins the ranges of a file, which may come in any order and over several connections.
#pragma once

#include <atomic>
#include <list>
#include <map>

#include "proto/files/content.hh"

namespace weir::proto {

struct RangeCounters {
    uint64_t dropped = 0;   ///< unfinished files that reached the limit of memory or of time
    uint64_t conflicts = 0; ///< ranges whose bytes differed from those of an earlier one
};

/// One version of one file, between two hosts.
struct RangeTarget {
    Sha256 key;
    uint64_t size;
    bool has_version;

    /// Empty if the parts of this file cannot be joined. The key includes both addresses, which
    /// also choose a flow's thread, so the result does not depend on the number of threads.
    static std::optional<RangeTarget> of(const FileInfo &info, const Flow &flow);
};

/// The memory for joining ranges. All threads share it, so their number does not change what fits.
struct RangeBudget {
    explicit RangeBudget(uint64_t bytes) : limit(bytes) {}

    const uint64_t limit;
    std::atomic<uint64_t> used = 0;
};

/// The latest bytes of a download, to compare with a range that resumes it.
class DownloadTail {
  public:
    static constexpr size_t size = 64 << 10;

    explicit DownloadTail(RangeBudget &budget) : _budget(budget) {}
    DownloadTail(const DownloadTail &) = delete;
    DownloadTail &operator=(const DownloadTail &) = delete;
    ~DownloadTail() { _budget.used -= _bytes.size(); }

    /// It keeps nothing while half of the budget is in use, so that it evicts no ranges.
    void add(std::string_view bytes);
    std::string_view bytes() const {
        return std::string_view(_bytes).substr(_bytes.size() - std::min(_bytes.size(), size));
    }

  private:
    RangeBudget &_budget;
    std::string _bytes;
};

/// Bytes that continue a file's start are hashed and stored at once, so only those that come early
/// take memory.
class RangeAssembler {
  public:
    /// This many bytes stay in memory after they were hashed, to compare overlaps with.
    static constexpr uint64_t history_size = mebibyte;

    RangeAssembler(ContentStore *store, RangeBudget &budget, Time timeout, RangeCounters &counters)
        : _store(store), _budget(budget), _timeout(timeout), _counters(counters) {}
    RangeAssembler(const RangeAssembler &) = delete;
    RangeAssembler &operator=(const RangeAssembler &) = delete;
    ~RangeAssembler();

    /// The bytes must lie within the file.
    void add(const RangeTarget &target, uint64_t offset, Bytes bytes, Time now);
    /// Takes over the start of a file whose transfer broke off, since a range may resume it.
    /// `tail` is its last bytes.
    void add_start(const RangeTarget &target, std::unique_ptr<FileContent> start,
                   std::string_view tail, Time now);
    /// Drops the file's ranges if they differ from these bytes, which it does not keep.
    void compare(const RangeTarget &target, uint64_t offset, std::string_view bytes);
    /// Drops the file's ranges, if it has any.
    void drop(const RangeTarget &target);
    /// Null unless the file is whole.
    std::unique_ptr<FileContent> take_whole(const RangeTarget &target);
    void expire(Time now);

  private:
    struct Assembly {
        Sha256 key;
        Time last_time;
        std::unique_ptr<FileContent> start;     ///< all bytes up to the first that is missing
        std::map<uint64_t, std::string> pieces; ///< by offset; they do not overlap
        uint64_t memory;
    };
    using Place = std::list<Assembly>::iterator;

    Place use(const RangeTarget &target, Time now);
    void erase(Place assembly);
    void drop_oldest();
    void enforce_budget();
    static size_t agreeing_size(const Assembly &assembly, uint64_t offset, std::string_view bytes);
    void keep(Assembly &assembly, uint64_t offset, std::string_view bytes);
    void advance(Assembly &assembly);

    ContentStore *_store;
    RangeBudget &_budget;
    const Time _timeout;
    RangeCounters &_counters;
    std::list<Assembly> _assemblies; ///< the least recently used first
    std::map<Sha256, Place> _by_key;
};

} // namespace weir::proto
