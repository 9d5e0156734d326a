// Runs a rule's steps over buffers that may still be growing.
#pragma once

#include <vector>

#include "rules/regex.hh"
#include "rules/rule.hh"
#include "rules/view.hh"

namespace weir::rules {

/// No occurrence of a rule's fast content that matters starts before this place.
struct Lead {
    Source source = Source::wire;
    uint64_t from = 0;
};

struct Match {
    enum class Outcome : uint8_t {
        no,      ///< whatever bytes follow
        not_yet, ///< more bytes may make it match
        over_limit,
        provisional, ///< it matches if no more bytes follow
        yes          ///< whatever bytes follow
    };
    Outcome outcome;
    uint64_t end = 0;     ///< the stream offset just past the last byte that it needed
    uint64_t settled = 0; ///< how far the stream had to come to decide it, for ordering
    Lead next;            ///< where to look for another match
};

/// One for each engine. `yes` and `no` do not depend on how much of a buffer is in view, and so
/// alerts do not depend on how a stream was cut.
class Matcher {
  public:
    /// Takes its cost from `work`, in units of about a nanosecond.
    Match match(const Rule &rule, const Views &views, Lead lead, int64_t &work);

  private:
    /// One way through the steps. Positions count from the first byte in view.
    struct Path {
        std::optional<Buffer> buffer; ///< that of the cursor
        int64_t cursor = 0;
        uint64_t end = 0;
        uint64_t settled = 0;
        bool provisional = false;
    };
    struct Reading {
        uint32_t value;
        int64_t end;
    };

    bool follow(size_t index, Path path);
    bool seek(size_t index, const View &view, Path &path);
    bool seek_regex(size_t index, const View &view, Path &path);
    bool lacks(const Step &step, const View &view, Path &path);
    bool lacks_regex(const Step &step, const View &view, Path &path);
    std::optional<RegexRunner::Subject> subject_of(const Step &step, const View &view,
                                                   const Path &path);

    // matcher_bytes.cc
    bool check(const Step &step, const View &view, Path &path);
    bool check(const ByteTest &test, const Step &step, const View &view, Path &path);
    bool check(const ByteJump &jump, const Step &step, const View &view, Path &path);
    bool check(const ByteExtract &extract, const Step &step, const View &view, Path &path);
    bool check(const IsDataAt &test, const Step &step, const View &view, Path &path);
    bool check(const Length &length, const Step &step, const View &view, Path &path);
    bool check(const Base64Decode &decode, const Step &step, const View &view, Path &path);
    bool check(const Rewind &, const Step &step, const View &view, Path &path);
    std::optional<Reading> read(const Field &field, const Step &step, const View &view, Path &path);

    static int64_t size_of(const View &view) { return static_cast<int64_t>(view.bytes.size); }
    static int64_t origin(const Step &step, const View &view, const Path &path) {
        return step.relative && path.buffer == step.buffer ? path.cursor
                                                           : -static_cast<int64_t>(view.skipped);
    }
    static void move(Path &path, const Step &step, int64_t cursor) {
        path.buffer = step.buffer;
        path.cursor = cursor;
    }
    int64_t value_of(const Operand &operand) const {
        return operand.variable ? _variables[*operand.variable] : operand.constant;
    }
    /// Fails for want of bytes.
    bool starve(const View &view) {
        _starved |= view.edge != Edge::closed;
        return false;
    }
    /// Notes that the match needs the bytes up to `position`.
    void reach(const View &view, int64_t position, Path &path) const;
    /// Notes that the match holds only because the view ends where it does.
    static void rely_on_end(const View &view, Path &path) {
        path.provisional |= view.edge == Edge::open;
        if (view.source != Source::head)
            path.settled = UINT64_MAX;
    }

    RegexRunner _regexes;
    std::vector<uint8_t> _decoded;
    View _base64;
    std::array<uint32_t, max_variables> _variables{};

    const Rule *_rule = nullptr;
    const Views *_views = nullptr;
    Lead _lead;
    Lead _next;
    Path _found;
    int64_t _work = 0;
    bool _starved = false;
};

} // namespace weir::rules
