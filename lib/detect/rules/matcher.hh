// Runs a rule's steps over buffers that may still be growing.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "detect/rules/budget.hh"
#include "detect/rules/progress.hh"
#include "detect/rules/regex.hh"
#include "detect/rules/rule.hh"
#include "detect/rules/view.hh"

namespace weir::detect::rules {

/// Where a search may start: no relevant occurrence of the rule's fast-pattern content begins
/// before this position. For a rule without a fast pattern, no match begins before it.
struct SearchStart {
    Source source = Source::wire;
    uint64_t from = 0;
};

struct Match {
    enum class Outcome : uint8_t {
        no,          ///< it fails, whatever bytes follow
        not_yet,     ///< more bytes may make it match
        provisional, ///< it may match if no more bytes follow
        over_limit,  ///< some chains could not be decided, and all others match
        yes          ///< it matches, whatever bytes follow
    };
    Outcome outcome = Outcome::no;
    Extent extent{};
    bool failed_in_body = false;
};

/// Each engine has one matcher. When a step needs bytes that have not arrived, its `Path` is saved
/// in the chain's progress and resumed at the next call. So the result does not depend on how the
/// stream was segmented, or on how much of a buffer is still in the window.
class Matcher {
  public:
    /// Which chains to bring up to date.
    enum class Scope : uint8_t {
        needed,  ///< up to the first one that cannot match yet
        all,     ///< every chain, because bytes are about to leave the window
        tracked, ///< the chains that must be followed before the fast pattern occurs
        tracked_and_costly
    };
    struct Request {
        const Rule &rule;
        const Views &views;
        SearchStart search_start;
        Scope scope = Scope::needed;
        /// For a tracked scope: the `trigger_bit`s of the triggers that have occurred.
        uint64_t triggers = 0;
        /// Whether an inexact automaton may be used to rule out a `pcre` that PCRE2 could not
        /// decide. Such automata are the slowest to compile, so they are used only where an
        /// undecided rule would block the flow.
        bool may_approximate = false;
        Buffer payload = Buffer::raw; ///< what the steps read that name no buffer
    };

    /// `chains` has the progress of each of the rule's chains.
    Match advance(const Request &request, ChainProgress *chains, Budget &budget);
    /// Whether a provisional match holds under an assumption. The progress stays as it is.
    Match suppose(Assumption assumption, const Request &request, const ChainProgress *chains,
                  Budget &budget);

  private:
    /// The most paths that may wait in one chain.
    static constexpr size_t max_paths = 8192;
    /// The largest distance that a number from the payload may move a path, in a step that is
    /// reached once for each occurrence of an earlier content.
    static constexpr int64_t max_jump = 1 << 20;

    /// What one run of a chain has learnt about one of its steps.
    struct Memo {
        /// The step's content does not start anywhere between these offsets.
        int64_t clear_from = 0, clear_to = 0;
        int64_t searched_from = INT64_MAX;  ///< some path searches for the `pcre` from here on
        bool follows_content = false;       ///< a path's automaton already covers all later paths
        uint64_t recent_bits = 0;           ///< of the base64 text before `clear_to`
        std::optional<size_t> last_waiting; ///< the index of the step's last path in `_waiting`
    };
    /// What a path that waits needs from the bytes to come.
    struct Need {
        int64_t from = INT64_MAX; ///< the first offset that it will read again
        bool may_hold = false;    ///< the step holds if no more bytes come
        bool may_sleep = false;   ///< the path needs no bytes until its step's trigger occurs
    };
    struct Number {
        uint64_t value;
        int64_t end;
    };

    void run(const Chain &chain, ChainProgress &progress);
    bool start(const Chain &chain);
    bool resume(Path &path);
    bool follow(Path &path);
    bool go_on(Path &path);
    bool branch(const Step &step, const View &view, const Path &path, int64_t end);
    bool finish(Path &path);
    bool wait(const View &view, Path &path, Need need);
    bool merge(const Path &path);
    void note_needs(const View &view, const Path &path, Need need);
    int64_t locate(size_t index, const View &view, int64_t from, int64_t limit);
    bool seek(const Step &step, const View &view, Path &path);
    bool lacks(const Step &step, const View &view, Path &path);

    // matcher_regex.cc
    bool search(const Step &step, const View &view, Path &path);
    bool start_search(const Step &step, Path &path);
    RegexRunner::Result backtrack(const Step &step, const View &view, const Path &path);
    const Content *joinable_content(const Step &step, const View &view, const Path &path) const;
    const Automaton &automaton_for(const Step &step, const View &view, const Path &path) const;
    bool has_exact_automaton(const Step &step, const View &view, const Path &path) const;
    bool start_stream(const Step &step, const View &view, Path &path);
    bool read_stream(const Step &step, const View &view, Path &path);
    bool end_search(const Step &step, const View &view, Path &path);
    void note_search(const Step &step, const Path &path);

    // matcher_bytes.cc
    bool check(const Step &step, const View &view, Path &path);
    bool check(const ByteTest &test, const Step &step, const View &view, Path &path);
    bool check(const ByteJump &jump, const Step &step, const View &view, Path &path);
    bool check(const ByteExtract &extract, const Step &step, const View &view, Path &path);
    bool check(const IsDataAt &test, const Step &step, const View &view, Path &path);
    bool check(const Length &length, const Step &step, const View &view, Path &path);
    bool check(const Base64Decode &decode, const Step &step, const View &view, Path &path);
    int64_t skip_base64(const Base64Decode &decode, const View &view, int64_t begin, int64_t end,
                        const Path &path);
    bool check(const Lookup &lookup, const Step &step, const View &view, Path &path);
    bool check(const Rewind &, const Step &step, const View &view, Path &path);
    std::optional<Number> read(const Field &field, const Step &step, const View &view, Path &path);

    const Step &step_at(size_t index) const { return _request->rule.steps[_chain->steps[index]]; }
    View view_of(const Step &step, bool in_file = false) const;
    int64_t first_offset(const View &view, const Path &path) const;
    static int64_t origin(const Step &step, const Path &path) {
        return step.follows_cursor ? path.cursor : 0;
    }
    static int64_t value_of(const Operand &operand, const Path &path) {
        // No buffer is anywhere near this long, and sums of such numbers do not overflow.
        constexpr uint64_t largest = uint64_t{1} << 48;
        return operand.variable
                   ? static_cast<int64_t>(std::min(path.variables[*operand.variable], largest))
                   : operand.constant;
    }
    static bool leaps_too_far(const Step &step, int64_t distance) {
        return step.repeats && distance > max_jump;
    }
    /// Notes that the match needs the bytes up to `offset`.
    void reach(const Step &step, const View &view, int64_t offset, Path &path) const;
    /// Notes that the match holds only because the buffer ends where it does.
    static void rely_on_end(const View &view, Path &path) {
        if (view.source != Source::head)
            path.extent.decided_at = UINT64_MAX;
    }
    /// Abandons the chain as undecided. The remaining work is kept for the other chains.
    bool give_up() {
        _unspent = std::max(_unspent, std::exchange(_budget.work, -1));
        return false;
    }

    RegexRunner _regexes;
    AutomatonScratch _scratch;
    std::vector<uint8_t> _decoded;
    View _base64;
    std::vector<ChainProgress> _supposed;

    // The present call.
    const Request *_request = nullptr;
    Assumption _assumption = Assumption::none;
    Budget _budget;
    int64_t _unspent = 0; ///< the work that was left when the current chain gave up
    const Chain *_chain = nullptr;
    size_t _value = 0; ///< the number of the value of `Chain::list` that is being tried
    ChainProgress *_progress = nullptr;
    std::vector<Path> _waiting;
    std::vector<Memo> _memos;
    /// Keep the other paths after a match, because the rule's flowbit tests may reject that match.
    bool _keeps_alternatives = false;
    /// What the steps that read the output of `base64_decode` are waiting for.
    std::optional<Need> _base64_need;
};

} // namespace weir::detect::rules
