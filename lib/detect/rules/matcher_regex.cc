// The steps that are regular expressions. PCRE2 is tried first, since it needs no slow compilation
// and supports the whole syntax. Hyperscan takes over where PCRE2 would take too long, or would
// need too many bytes kept in the window.
#include <algorithm>
#include <utility>

#include "detect/rules/matcher.hh"
#include "detect/rules/window.hh"

namespace weir::detect::rules {
namespace {

using Found = RegexRunner::Outcome;

/// The work that a single PCRE2 attempt is always allowed, so that short attempts never need an
/// automaton.
constexpr int64_t least_backtracking = 2000;
/// A PCRE2 attempt that reaches the end of the data is repeated from its start when more bytes
/// come. These are the most bytes that such an attempt may span: the first if an exact automaton
/// can take over, and the second if none can.
constexpr int64_t longest_attempt = Window::overlap;
constexpr int64_t longest_inexact_attempt = Window::max_retained - 2 * Window::capacity;
/// How many bytes are kept before the start of an attempt, for `\b` and lookbehind.
constexpr int64_t context_size = 256;

constexpr int64_t stream_call_cost = 50;
constexpr int64_t stream_bytes_per_unit = 8;

/// The part of the budget that PCRE2 must leave unspent, so that the inexact automata of a hundred
/// expressions can still read the whole view.
int64_t reserve_for(const Matcher::Request &request, const View &view) {
    constexpr int64_t per_byte = 16;
    return request.may_approximate ? per_byte * static_cast<int64_t>(view.bytes.size) : 0;
}

bool tries_once(const Regex &regex, const Path &path) {
    return regex.anchored() || path.one_attempt;
}

} // namespace

bool Matcher::search(const Step &step, const View &view, Path &path) {
    const Regex &regex = *step.regex();
    if (origin(step, path) >= view.end() + (step.reads_empty && view.edge != Edge::open))
        return wait(view, path,
                    {step.reads_empty ? origin(step, path) - 1 : INT64_MAX, step.reads_empty});
    if (!std::exchange(path.started, true) && !start_search(step, path))
        return false;
    if (path.stream)
        return read_stream(step, view, path);
    const int64_t from = first_offset(view, path);
    // If the match has to start at a position that has left the window, it can be neither confirmed
    // nor ruled out, so the path ends.
    if (tries_once(regex, path) && from != origin(step, path))
        return false;

    for (path.from = from; path.from <= view.end();) {
        const RegexRunner::Result result = backtrack(step, view, path);
        const auto offset = static_cast<int64_t>(result.offset);
        if (result.outcome == Found::no_match)
            break;
        if (result.outcome == Found::over_limit)
            return start_stream(step, view, path);
        if (result.outcome == Found::needs_more) {
            path.from = offset;
            const int64_t length = view.end() - offset;
            if (length > longest_inexact_attempt ||
                (length > longest_attempt && (has_exact_automaton(step, view, path) ||
                                              _budget.work < reserve_for(*_request, view))))
                return start_stream(step, view, path);
            note_search(step, path);
            return wait(view, path, {offset - context_size, true});
        }

        if (step.negated)
            return false;
        const bool found = branch(step, view, path, offset);
        if (step.retry_distance == 0 || tries_once(regex, path))
            return found;
        path.from = std::max(offset, path.from + step.retry_distance);
        if (found && _keeps_alternatives) {
            _waiting.push_back(std::move(path));
            return true;
        }
        if (found || _budget.work < 0)
            return found;
    }
    return end_search(step, view, path);
}

/// Returns false if an earlier path will find all that this one could. Otherwise a relative `pcre`
/// would search the rest of the buffer once for each occurrence of the content before it.
bool Matcher::start_search(const Step &step, Path &path) {
    path.from = origin(step, path);
    const Memo &memo = _memos[path.index];
    if (!path.exclusions.empty())
        return true;
    path.one_attempt = memo.searched_from <= path.from;
    return !memo.follows_content && (!path.one_attempt || step.regex()->depends_on_start());
}

/// Records which later searches this path makes redundant, now that it has reached the end of the
/// view.
void Matcher::note_search(const Step &step, const Path &path) {
    if (step.negated || step.variables_are_read || !path.exclusions.empty())
        return;
    Memo &memo = _memos[path.index];
    memo.follows_content |= path.follows_content;
    if (!tries_once(*step.regex(), path))
        memo.searched_from = std::min(memo.searched_from, origin(step, path));
}

/// Runs PCRE2. The result's offset counts from the start of the buffer.
RegexRunner::Result Matcher::backtrack(const Step &step, const View &view, const Path &path) {
    const int64_t begin = std::max(origin(step, path), view.begin());
    RegexRunner::Subject subject;
    subject.bytes = view.between(begin, view.end());
    subject.from = path.from - begin;
    subject.has_start = begin == origin(step, path);
    subject.has_end = view.edge != Edge::cut;
    subject.is_partial = view.edge == Edge::open;
    subject.one_attempt = path.one_attempt;
    const auto run = [&](int64_t allowed) {
        int64_t left = allowed;
        RegexRunner::Result result = _regexes.run(*step.regex(), subject, left);
        _budget.work -= allowed - left;
        _budget.backtracking = std::max<int64_t>(_budget.backtracking - (allowed - left), 0);
        result.offset += begin;
        return result;
    };

    // Many short attempts are costly in sum. They are held to the backtracking budget only if one
    // automaton can replace them all. Any other attempt gets at least `least_backtracking`.
    const bool stands_alone =
        tries_once(*step.regex(), path) && !joinable_content(step, view, path);
    const int64_t allowed = std::max(_budget.backtracking, stands_alone ? least_backtracking : 0);
    if (const RegexRunner::Result result = run(std::min(allowed, _budget.work / 2));
        result.outcome != Found::over_limit)
        return result;
    if (has_exact_automaton(step, view, path))
        return {Found::over_limit};
    const int64_t reserve = reserve_for(*_request, view);
    return run(std::max(_budget.work - reserve, std::min(_budget.work, least_backtracking)) / 2);
}

/// The content before the step, if one automaton can search for both from this path's place on.
const Content *Matcher::joinable_content(const Step &step, const View &view,
                                         const Path &path) const {
    if (!step.follows_cursor || step.negated || step.variables_are_read ||
        !step.regex()->can_follow_content())
        return nullptr;
    const Step &before = step_at(path.index - 1);
    const Content *content = before.content();
    const bool joins = content && before.sets_cursor && before.retry_distance == 1 &&
                       !content->span &&
                       path.cursor - static_cast<int64_t>(content->bytes.size()) >= view.begin();
    return joins ? content : nullptr;
}

const Automaton &Matcher::automaton_for(const Step &step, const View &view,
                                        const Path &path) const {
    if (const Content *content = joinable_content(step, view, path))
        return step.regex()->automaton_behind(*content);
    return step.regex()->automaton(origin(step, path) >= view.begin());
}

bool Matcher::has_exact_automaton(const Step &step, const View &view, const Path &path) const {
    return step.regex()->is_regular() && automaton_for(step, view, path).is_exact;
}

bool Matcher::start_stream(const Step &step, const View &view, Path &path) {
    if (!step.regex()->is_regular() && !_request->may_approximate)
        return give_up();
    const Automaton &automaton = automaton_for(step, view, path);
    if (!automaton.database)
        return give_up();
    int64_t start = std::max(origin(step, path), view.begin());
    if (const Content *content = joinable_content(step, view, path)) {
        start -= static_cast<int64_t>(content->bytes.size());
        path.follows_content = true;
    }
    path.one_attempt = false;
    path.stream = AutomatonStream(automaton, start, _scratch);
    return read_stream(step, view, path);
}

bool Matcher::read_stream(const Step &step, const View &view, Path &path) {
    const Bytes bytes = view.between(path.stream.position(), view.end());
    _budget.work -= stream_call_cost + static_cast<int64_t>(bytes.size) / stream_bytes_per_unit;
    if (_budget.work < 0)
        return false;
    const bool is_last = view.edge == Edge::closed || view.edge == Edge::paused;
    for (const int64_t end : path.stream.read(bytes, is_last, _scratch)) {
        // Skip the matches that end before the position where PCRE2 stopped, since PCRE2 has
        // handled them.
        if (end < path.from || (end == path.from && end != origin(step, path)))
            continue;
        if (!path.stream.is_exact())
            return give_up();
        if (step.negated)
            return false;
        const bool found = branch(step, view, path, end);
        if (found && _keeps_alternatives && !is_last) {
            _waiting.push_back(std::move(path));
            return true;
        }
        if (found || _budget.work < 0 || (step.retry_distance == 0 && !path.follows_content))
            return found;
    }
    note_search(step, path);
    if (view.edge == Edge::open)
        return wait(view, path, {INT64_MAX, step.negated || step.regex()->depends_on_end()});
    return end_search(step, view, path);
}

/// The view holds no further match, nor the start of one.
bool Matcher::end_search(const Step &step, const View &view, Path &path) {
    note_search(step, path);
    if (view.edge == Edge::open && tries_once(*step.regex(), path))
        return step.negated && go_on(path);
    if (view.edge == Edge::open || !step.negated) {
        path.from = std::max(path.from, view.end());
        return wait(view, path, {path.from - context_size, step.negated, true});
    }
    rely_on_end(view, path);
    return go_on(path);
}

} // namespace weir::detect::rules
