// How far a rule has come in a message, so that each byte is searched once and can then be dropped.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "detect/rules/automaton.hh"
#include "detect/rules/view.hh"

namespace weir::detect::rules {

/// The bytes that a match has needed.
struct Extent {
    Positions end{};         ///< just past the last of them
    uint64_t decided_at = 0; ///< how far the stream had to come to decide it, for ordering

    uint64_t stream_end() const { return std::max(end[0], end[1]); }
    void add(const Extent &other) {
        end = {std::max(end[0], other.end[0]), std::max(end[1], other.end[1])};
        decided_at = std::max(decided_at, other.decided_at);
    }
};

/// A negated content that has not occurred so far, and must not occur before the end of its buffer.
struct Exclusion {
    size_t index; ///< in the chain
    int64_t from; ///< where the search for it goes on

    bool operator==(const Exclusion &other) const {
        return index == other.index && from == other.from;
    }
};

/// One way through the steps of a chain. Offsets count from the start of the step's buffer.
struct Path {
    Extent extent;
    int64_t cursor = 0;
    std::array<uint64_t, max_variables> variables{};
    std::vector<Exclusion> exclusions;
    size_t index = 0; ///< the position in the chain of the path's current step

    // The state of the current step.
    int64_t from = 0;  ///< where its search goes on
    int64_t limit = 0; ///< where a content has to end at the latest
    AutomatonStream stream;
    bool started = false;
    bool in_file = false; ///< it seeks a `fast_pattern:only` content in a decoded body
    /// Try the `pcre` only at `from`, because another path already searches the later bytes.
    bool one_attempt = false;
    bool follows_content = false; ///< `stream` also covers later occurrences of the step before
};

struct ChainProgress {
    enum class Status : uint8_t { fresh, open, matched, over_limit };

    std::vector<Path> paths; ///< the paths that wait for more bytes
    Extent extent;           ///< once it has matched
    uint32_t value = 0;      ///< which of a list's values it has matched
    Status status = Status::fresh;
    bool may_hold = false;     ///< it may match if no more bytes follow
    bool is_busy = false;      ///< some path has to see the next bytes, whatever they are
    bool is_past_fast = false; ///< some path has found the fast pattern's content
    /// The `trigger_bit`s of the steps at which paths wait for a trigger.
    uint64_t triggers = 0;
    Positions needed{UINT64_MAX, UINT64_MAX}; ///< the first bytes that a path will read again
};

constexpr uint64_t trigger_bit(size_t step) {
    return uint64_t{1} << step % 64;
}

class Progress {
  public:
    using Start = Interpretations::Start;

    /// The progress of each of the rule's `count` chains in one interpretation.
    ChainProgress *chains(Start start, size_t count) {
        if (_chains.size() < (start + 1U) * count)
            _chains.resize((start + 1U) * count);
        return _chains.data() + start * count;
    }
    bool is_fresh() const { return _chains.empty(); }
    /// Calls `visit(chain, progress)` for each of the rule's `chains`, in each interpretation that is open.
    template <typename Visitor>
    void for_each(const std::vector<Chain> &chains, Visitor &&visit) {
        for (size_t at = 0; at < _chains.size(); ++at)
            if (!has_failed(static_cast<Start>(at / chains.size())))
                visit(chains[at % chains.size()], _chains[at]);
    }

    bool has_failed(Start start) const { return (_failed >> start & 1) != 0; }
    /// Marks one interpretation as failed. `in_body` says that it failed on a body, so that another
    /// body, such as the next part of a mail, may still match.
    void fail(Start start, size_t count, bool in_body = false) {
        restart(start, count);
        _failed |= 1 << start;
        _failed_in_body |= in_body << start;
        if (_chains.size() == count && start == Start::turn)
            _chains = std::vector<ChainProgress>();
    }

    void restart() {
        _chains.clear();
        _failed = _failed_in_body = 0;
    }
    /// Forgets one interpretation.
    void restart(Start start, size_t count) {
        for (size_t at = start * count; at < std::min(_chains.size(), (start + 1U) * count); ++at)
            _chains[at] = {};
        _failed &= ~(1 << start);
        _failed_in_body &= ~(1 << start);
    }
    /// Forgets what the rule has found in a body, since another one takes its place.
    void restart_body(const std::vector<Chain> &chains) {
        _failed &= ~_failed_in_body;
        _failed_in_body = 0;
        for_each(chains, [](const Chain &chain, ChainProgress &progress) {
            const auto in_file = [](const Path &path) { return path.in_file; };
            if (chain.reads_body ||
                std::any_of(progress.paths.begin(), progress.paths.end(), in_file))
                progress = {};
        });
    }

    size_t footprint() const {
        size_t sum = _chains.capacity() * sizeof(ChainProgress);
        for (const ChainProgress &chain : _chains) {
            sum += chain.paths.capacity() * sizeof(Path);
            for (const Path &path : chain.paths)
                sum += path.stream.footprint() + path.exclusions.capacity() * sizeof(Exclusion);
        }
        return sum;
    }

  private:
    std::vector<ChainProgress> _chains; ///< by interpretation, and then by chain
    uint8_t _failed = 0;                ///< a bit for each interpretation
    uint8_t _failed_in_body = 0;
};

} // namespace weir::detect::rules
