// Hyperscan's state for one pattern set and all streams of an engine.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "detect/patterns/pattern_set.hh"
#include "weir/per_flow.hh"

struct hs_scratch;
struct hs_stream;

namespace weir::detect {

/// One direction of a flow: twice the flow's slot, plus the direction.
using StreamIndex = uint32_t;

struct Matches {
    static constexpr size_t max_per_chunk = 1 << 18;

    struct Match {
        uint64_t end;
        uint32_t number; ///< in its `PatternSet`
    };
    std::vector<Match> list;
    bool overflowed = false;
};

/// What the matcher remembers of a stream, whichever pattern set is in force.
struct StreamProgress {
    uint64_t packet = 0;    ///< the flow's count of packets at the latest chunk
    uint64_t forwarded = 0; ///< the offset that the stream had reached before that packet
    std::string tail;       ///< inline, the latest bytes, for the patterns that a reload adds
};

/// The scan of one unbroken run of a stream's bytes.
struct Scan {
    hs_stream *state = nullptr;
    uint64_t base = 0; ///< the stream offset at which the run began
    StreamIndex stream = 0;
    bool is_open = false;
    bool recent = false; ///< used since the clock hand in `quiet_stream` last passed
    StreamProgress progress;
};

class StreamScanner {
  public:
    /// Matches are appended to `found`. Throws if Hyperscan gets no memory.
    StreamScanner(std::shared_ptr<const PatternSet> patterns, uint32_t flow_capacity,
                  Matches &found);
    StreamScanner(const StreamScanner &) = delete;
    StreamScanner &operator=(const StreamScanner &) = delete;
    ~StreamScanner();

    /// Null if the stream has no scan. A pointer is valid until the next `open`.
    Scan *find(StreamIndex stream) {
        const uint32_t handle = _handles[stream];
        return handle == 0 ? nullptr : &_scans[handle - 1];
    }
    /// Null if the system has no memory for it.
    Scan *open(StreamIndex stream, uint64_t base);
    void scan(Scan &scan, Bytes bytes);
    /// With `at_end`, it first finds the matches that are anchored to the end.
    void close(Scan &scan, bool at_end);
    /// Scans bytes that start at offset 0 and that nothing will follow.
    void scan_datagram(Bytes bytes, bool is_whole);

    /// Says that no scan will be opened any more, so that the state of closed ones is freed.
    void retire();
    /// Picks a stream to evict: one that has had no bytes for a while. There must be an open scan.
    StreamIndex quiet_stream();
    std::vector<StreamIndex> streams() const;
    size_t open_scans() const { return _scans.size() - _free.size(); }
    /// Bytes for each open scan, without its tail.
    size_t scan_size() const { return _scan_size; }
    /// One entry holds the handles of both of a flow's streams.
    SlotArray handles() const { return {_handles.data(), 2 * sizeof(uint32_t)}; }
    const PatternSet &patterns() const { return *_patterns; }

  private:
    static int on_match(unsigned expression, unsigned long long, unsigned long long end, unsigned,
                        void *self);

    std::shared_ptr<const PatternSet> _patterns;
    size_t _scan_size;
    std::shared_ptr<hs_scratch> _scratch;
    hs_stream *_spare = nullptr; ///< for datagrams; it is reset after each one
    PerFlow<uint32_t> _handles;  ///< by `StreamIndex`: an index into `_scans` plus one
    std::vector<Scan> _scans;
    std::vector<uint32_t> _free; ///< the handles of closed scans
    size_t _hand = 0;
    bool _retired = false;

    uint64_t _base = 0; ///< the `base` of the scan that is running
    Matches &_found;
};

} // namespace weir::detect
