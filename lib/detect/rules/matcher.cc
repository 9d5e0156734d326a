// Follows paths through a chain, and matches contents. Each function that takes a step returns
// whether that step and all later steps hold.
#include "detect/rules/matcher.hh"

#include <algorithm>
#include <iterator>
#include <utility>

#include "detect/rules/find.hh"
#include "detect/rules/window.hh"

namespace weir::detect::rules {
namespace {

using Outcome = Match::Outcome;
using Status = ChainProgress::Status;

constexpr int64_t step_cost = 8;
constexpr int64_t lone_content_work = 4; // for each byte in view
constexpr int64_t unbounded = INT64_MAX;

bool is_due(const Matcher::Request &request, const Chain &chain, const ChainProgress &progress) {
    using Scope = Matcher::Scope;
    using Tracking = Chain::Tracking;
    if (progress.status > Status::open)
        return false;
    if (request.scope < Scope::tracked)
        return true;
    if (chain.tracking == Tracking::none ||
        (chain.tracking == Tracking::costly && request.scope != Scope::tracked_and_costly))
        return false;
    if (progress.status == Status::open)
        return progress.is_busy || (progress.triggers & request.triggers) != 0;
    return chain.tracking != Tracking::triggered ||
           (trigger_bit(chain.steps.front()) & request.triggers) != 0;
}

/// The first offset at which the content may start and still end beyond the view.
int64_t unsearched(const Content &content, const View &view) {
    return view.end() - static_cast<int64_t>(content.bytes.size()) + 1;
}

} // namespace

Match Matcher::advance(const Request &request, ChainProgress *chains, Budget &budget) {
    _request = &request;
    _budget = budget;
    Match match{Outcome::yes};
    for (size_t at = 0; at < request.rule.chains.size(); ++at) {
        const Chain &chain = request.rule.chains[at];
        ChainProgress &progress = chains[at];
        if (is_due(request, chain, progress))
            run(chain, progress);

        if (progress.status == Status::matched) {
            match.extent.add(progress.extent);
        } else if (progress.status == Status::over_limit) {
            match.outcome = std::min(match.outcome, Outcome::over_limit);
        } else if (progress.status == Status::open && progress.paths.empty()) {
            match = {Outcome::no, {}, chain.reads_body};
            break;
        } else {
            match.outcome = std::min(match.outcome,
                                     progress.may_hold ? Outcome::provisional : Outcome::not_yet);
            if (match.outcome == Outcome::not_yet && request.scope == Scope::needed)
                break;
        }
    }
    budget = _budget;
    return match;
}

Match Matcher::suppose(Assumption assumption, const Request &request, const ChainProgress *chains,
                       Budget &budget) {
    _supposed.assign(chains, chains + request.rule.chains.size());
    _assumption = assumption;
    const Match match = advance(request, _supposed.data(), budget);
    _assumption = Assumption::none;
    _supposed.clear();
    return match;
}

void Matcher::run(const Chain &chain, ChainProgress &progress) {
    _chain = &chain;
    _progress = &progress;
    _value = 0;
    _keeps_alternatives = chain.fast && _request->rule.tests_bits();
    static constexpr Memo no_memo{};
    _memos.assign(chain.steps.size() + 1, no_memo);
    progress.may_hold = progress.is_busy = progress.is_past_fast = false;
    progress.triggers = 0;
    progress.needed = {UINT64_MAX, UINT64_MAX};

    _unspent = 0;
    BudgetPolicy::add_evaluation(_budget);
    // A chain of a single content reads each byte only once, so it gets enough work for that
    // however much other rules have spent.
    const int64_t own_work = _budget.work;
    if (const Step &step = step_at(0); chain.steps.size() == 1 && step.content())
        _budget.work += lone_content_work * static_cast<int64_t>(view_of(step).bytes.size);

    bool found = progress.status == Status::fresh && start(chain);
    for (Path &path : progress.paths) {
        if (!found)
            found = resume(path);
        else if (_keeps_alternatives)
            _waiting.push_back(std::move(path));
    }

    progress.status = found              ? Status::matched
                      : _budget.work < 0 ? Status::over_limit
                                         : Status::open;
    if (progress.status == Status::over_limit)
        _budget.work = _unspent;
    _budget.work = std::min(_budget.work, own_work);
    if (progress.status == Status::open || (found && _keeps_alternatives))
        progress.paths.assign(std::make_move_iterator(_waiting.begin()),
                              std::make_move_iterator(_waiting.end()));
    else
        progress.paths = std::vector<Path>();
    _waiting.clear();
}

bool Matcher::start(const Chain &chain) {
    if (Path path; follow(path))
        return true;
    while (chain.list && _budget.work >= 0 && _request->views.field(*chain.list, ++_value).exists) {
        std::fill(_memos.begin(), _memos.end(), Memo());
        if (Path path; follow(path))
            return true;
    }
    // Snort checks a `fast_pattern:only` content only in its multi-pattern search, which also reads
    // decoded bodies. So look for it in the decoded body too.
    const Step &step = step_at(0);
    if (!step.content() || !step.content()->only || step.buffer != Buffer::raw)
        return false;
    Path in_file;
    in_file.in_file = true;
    return resume(in_file);
}

bool Matcher::resume(Path &path) {
    for (Exclusion &exclusion : path.exclusions) {
        const Step &step = step_at(exclusion.index);
        const View view = view_of(step);
        if (locate(exclusion.index, view, exclusion.from, unbounded) >= 0)
            return false;
        exclusion.from = std::max(exclusion.from, unsearched(*step.content(), view));
    }
    if (path.in_file)
        _memos[path.index] = {};
    return follow(path);
}

bool Matcher::follow(Path &path) {
    if ((_budget.work -= step_cost) < 0)
        return false;
    if (path.index == _chain->steps.size())
        return finish(path);
    const Step &step = step_at(path.index);
    const View view = view_of(step, path.in_file);
    // As in Snort, every test on a missing buffer fails. The exception is an empty raw payload, on
    // which tests other than contents, such as `dsize`, still run.
    const bool reads_empty = (view.exists && step.reads_empty) ||
                             (step.holds_without_bytes && _request->rule.per_packet);
    if (view.bytes.empty() && !reads_empty && (step.buffer != Buffer::raw || step.content()))
        return wait(view, path, {INT64_MAX, false, true});
    if (step.content())
        return step.negated ? lacks(step, view, path) : seek(step, view, path);
    return step.regex() ? search(step, view, path) : check(step, view, path);
}

/// The path's step holds, and the path goes on to the next.
bool Matcher::go_on(Path &path) {
    ++path.index;
    path.from = path.limit = 0;
    path.stream = {};
    path.started = path.in_file = path.one_attempt = path.follows_content = false;
    return follow(path);
}

/// Follows a copy of the path from an occurrence that ends at `end`.
bool Matcher::branch(const Step &step, const View &view, const Path &path, int64_t end) {
    Path onward;
    onward.extent = path.extent;
    onward.cursor = step.sets_cursor ? end : path.cursor;
    onward.variables = path.variables;
    onward.exclusions = path.exclusions;
    onward.index = path.index + 1;
    reach(step, view, end, onward);
    return follow(onward);
}

bool Matcher::finish(Path &path) {
    for (const Exclusion &exclusion : path.exclusions) {
        const View view = view_of(step_at(exclusion.index));
        if (view.edge == Edge::open)
            return wait(view, path, {INT64_MAX, true, true});
        rely_on_end(view, path);
    }
    _progress->extent = path.extent;
    _progress->value = _value;
    return true;
}

/// Saves the path until more bytes arrive, unless the buffer is closed. Always returns false.
bool Matcher::wait(const View &view, Path &path, Need need) {
    if (view.edge == Edge::closed)
        return false;
    // The decoded bytes do not outlast this call, so the path waits at the step that decodes them.
    if (_chain->needs_base64(path.index)) {
        _base64_need = Need{0, need.may_hold || _base64_need.value_or(Need{}).may_hold};
        return false;
    }
    note_needs(view, path, need);
    if (merge(path))
        return false;
    if (_waiting.size() == max_paths)
        return give_up();
    _memos[path.index].last_waiting = _waiting.size();
    _waiting.push_back(std::move(path));
    return false;
}

void Matcher::note_needs(const View &view, const Path &path, Need need) {
    ChainProgress &progress = *_progress;
    progress.may_hold |= need.may_hold;
    progress.is_past_fast |= _chain->fast && path.index > *_chain->fast;
    for (const Exclusion &exclusion : path.exclusions)
        progress.triggers |= trigger_bit(_chain->steps[exclusion.index]);
    if (path.index == _chain->steps.size())
        return;

    const Step &step = step_at(path.index);
    if (step.follows_cursor && step.cursor_is_read && !step.sets_cursor)
        need = {std::min(need.from, path.cursor), need.may_hold};
    if (need.may_sleep && !step.trigger.bytes.empty())
        progress.triggers |= trigger_bit(_chain->steps[path.index]);
    else if (_chain->fast != path.index) // the fast pattern makes its rule a candidate anyway
        progress.is_busy = true;
    if (need.from >= view.end() || view.source == Source::head)
        return;
    if (view.end() - need.from > static_cast<int64_t>(Window::max_retained))
        give_up();
    uint64_t &needed = progress.needed[static_cast<size_t>(view.source)];
    needed = std::min(needed, view.position_of(need.from));
}

/// Merges `path` into the last path that waits at the same step, if both would behave alike from
/// here on. Returns whether it did.
bool Matcher::merge(const Path &path) {
    const std::optional<size_t> last = _memos[path.index].last_waiting;
    if (!last)
        return false;
    Path &other = _waiting[*last];
    if (other.exclusions != path.exclusions)
        return false;
    if (path.index == _chain->steps.size())
        return true;
    const Step &step = step_at(path.index);
    if (!path.started || !other.started || other.from != path.from || other.stream || path.stream ||
        other.in_file != path.in_file ||
        (step.variables_are_read && other.variables != path.variables))
        return false;
    if (step.content() && !step.negated) {
        other.limit = std::max(other.limit, path.limit);
        return true;
    }
    const Regex *regex = step.regex();
    return regex && step.negated && !step.cursor_is_read && !regex->anchored() &&
           (!regex->depends_on_start() || std::max(path.cursor, other.cursor) < path.from);
}

View Matcher::view_of(const Step &step, bool in_file) const {
    const Buffer buffer = step.buffer == Buffer::raw ? _request->payload : step.buffer;
    View view = buffer == Buffer::base64 ? _base64
                                         : _request->views.of(in_file ? Buffer::file : buffer,
                                                              step.value_group != 0 ? _value : 0);
    if (in_file && view.source != Source::decoded)
        view = {{}, 0, 0, _request->views[Buffer::raw].edge};
    if (view.edge == Edge::open && _assumption >= step.decided_by)
        view.edge = Edge::closed;
    return view;
}

/// The first offset at which the path's step may find anything that matters.
int64_t Matcher::first_offset(const View &view, const Path &path) const {
    const SearchStart &search_start = _request->search_start;
    const bool is_leading_step = _request->rule.fast ? _chain->fast == path.index : path.index == 0;
    const int64_t from = std::max(path.from, view.begin());
    return is_leading_step && search_start.source == view.source && view.source != Source::head
               ? std::max(from, view.offset_of(search_start.from))
               : from;
}

void Matcher::reach(const Step &step, const View &view, int64_t offset, Path &path) const {
    if (step.buffer == Buffer::base64)
        return;
    Extent extent;
    if (view.source == Source::head)
        extent.end[0] = _request->views.head_end;
    else
        extent.decided_at = extent.end[static_cast<size_t>(view.source)] = view.position_of(offset);
    path.extent.add(extent);
}

/// Where a step's content first starts between two offsets, or -1. Paths that search the same bytes
/// share the work.
int64_t Matcher::locate(size_t index, const View &view, int64_t from, int64_t limit) {
    const Content &content = *step_at(index).content();
    Memo &memo = _memos[index];
    from = std::max(from, view.begin());
    limit = std::min(limit, view.end());
    if (from < memo.clear_from || from > memo.clear_to)
        memo.clear_from = memo.clear_to = from;
    const int64_t distance = find(content, view.between(memo.clear_to, limit), _budget.work);
    if (distance >= 0)
        return memo.clear_to += distance;
    memo.clear_to = std::max(memo.clear_to, limit - static_cast<int64_t>(content.bytes.size()) + 1);
    return -1;
}

bool Matcher::seek(const Step &step, const View &view, Path &path) {
    const Content &content = *step.content();
    const auto size = static_cast<int64_t>(content.bytes.size());
    if (!std::exchange(path.started, true)) {
        const int64_t start = value_of(content.start, path);
        if (leaps_too_far(step, start))
            return false;
        path.from = origin(step, path) + start;
        path.limit = content.span ? path.from + value_of(*content.span, path) : unbounded;
    }

    path.from = first_offset(view, path);
    for (int64_t at; (at = locate(path.index, view, path.from, path.limit)) >= 0;) {
        const bool found = branch(step, view, path, at + size);
        if (step.retry_distance == 0)
            return found;
        path.from = at + step.retry_distance;
        if (found && _keeps_alternatives) {
            _waiting.push_back(std::move(path));
            return true;
        }
        if (found || _budget.work < 0)
            return found;
    }
    path.from = std::max(path.from, unsearched(content, view));
    return path.from + size <= path.limit && wait(view, path, {path.from, false, true});
}

bool Matcher::lacks(const Step &step, const View &view, Path &path) {
    const Content &content = *step.content();
    const int64_t start = value_of(content.start, path);
    const int64_t begin = origin(step, path) + start;
    const int64_t limit = content.span ? begin + value_of(*content.span, path) : unbounded;
    if (!std::exchange(path.started, true)) {
        // Bytes that are out of reach may have held the content.
        if (leaps_too_far(step, start) ||
            (content.span && view.skipped != 0 && begin < view.begin()))
            return false;
        path.from = begin;
    }
    if (locate(path.index, view, path.from, limit) >= 0 || _budget.work < 0)
        return false;
    path.from = std::max(path.from, unsearched(content, view));

    if (limit <= view.end()) {
        reach(step, view, limit, path);
        return (limit > std::max<int64_t>(begin, 0) || step.holds_without_bytes) && go_on(path);
    }
    if (view.edge == Edge::open) {
        if (content.span || begin >= view.end() || _chain->needs_base64(path.index))
            return wait(view, path, {path.from, true});
        // The later steps cannot wait for the end of the buffer, since their bytes will have left
        // the window by then. So go on now, and keep checking that the content stays absent.
        path.exclusions.push_back({path.index, path.from});
        return go_on(path);
    }
    // Snort wants at least a byte to search, unless the cursor is at the very end.
    if ((begin >= view.end() && origin(step, path) != view.end() && !step.reads_empty &&
         !step.holds_without_bytes) ||
        (view.edge == Edge::cut && content.span))
        return wait(view, path, {});
    rely_on_end(view, path);
    return go_on(path);
}

} // namespace weir::detect::rules
