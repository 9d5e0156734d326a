#include "rules/matcher.hh"

#include "rules/find.hh"

namespace weir::rules {
namespace {

constexpr int64_t step_cost = 8;
constexpr int64_t unbounded = INT64_MAX;

using Found = RegexRunner::Outcome;

Bytes part(const View &view, int64_t begin, int64_t limit) {
    return view.bytes.first(std::max<int64_t>(limit, 0)).after(std::max<int64_t>(begin, 0));
}

} // namespace

Match Matcher::match(const Rule &rule, const Views &views, Lead lead, int64_t &work) {
    using Outcome = Match::Outcome;
    _rule = &rule;
    _views = &views;
    _lead = lead;
    _work = work;
    _starved = false;
    const bool found = follow(0, {});
    work = _work;
    if (found)
        return {_found.provisional ? Outcome::provisional : Outcome::yes, _found.end,
                _found.settled, _next};
    return {_work < 0 ? Outcome::over_limit : _starved ? Outcome::not_yet : Outcome::no, 0, 0, {}};
}

/// Whether the steps from `index` on all hold. A step that retries follows the rest itself.
bool Matcher::follow(size_t index, Path path) {
    for (; index < _rule->steps.size(); ++index) {
        const Step &step = _rule->steps[index];
        const View &view = step.buffer == Buffer::base64 ? _base64 : (*_views)[step.buffer];
        if ((_work -= step_cost) < 0)
            return false;
        // As in Snort, nothing is true of a buffer that is missing, except that it has no size.
        if (view.bytes.empty() && (step.buffer != Buffer::raw || step.content()))
            return starve(view);

        const bool is_regex = std::holds_alternative<Pcre>(step.test);
        if (!step.content() && !is_regex) {
            if (!check(step, view, path))
                return false;
        } else if (step.negated) {
            if (!(is_regex ? lacks_regex(step, view, path) : lacks(step, view, path)))
                return false;
        } else if (const bool found =
                       is_regex ? seek_regex(index, view, path) : seek(index, view, path);
                   !found || step.retries) {
            return found;
        }
    }
    _found = path;
    return true;
}

void Matcher::reach(const View &view, int64_t position, Path &path) const {
    if (&view == &_base64)
        return;
    if (view.source == Source::head) {
        path.end = std::max(path.end, _views->head_end);
        return;
    }
    path.end = std::max(path.end, view.at + position);
    path.settled = std::max(path.settled, view.at + position);
}

bool Matcher::seek(size_t index, const View &view, Path &path) {
    const Step &step = _rule->steps[index];
    const Content &content = *step.content();
    const bool is_fast = _rule->fast && _rule->fast->step == index;
    int64_t begin = origin(step, view, path) + value_of(content.start);
    const int64_t limit = content.span ? begin + value_of(*content.span) : unbounded;
    if (is_fast && _lead.source == view.source)
        begin = std::max(begin, static_cast<int64_t>(_lead.from - view.at));

    for (begin = std::max<int64_t>(begin, 0);; ++begin) {
        const int64_t distance = find(content, part(view, begin, limit), _work);
        if (distance < 0)
            break;
        begin += distance;
        if (is_fast)
            _next = {view.source, view.at + begin + 1};
        Path onward = path;
        const int64_t end = begin + static_cast<int64_t>(content.bytes.size());
        reach(view, end, onward);
        if (!content.only)
            move(onward, step, end);
        if (!step.retries) {
            path = onward;
            return true;
        }
        if (follow(index + 1, onward))
            return true;
    }

    // Snort leaves such a content to its pattern search, which reads decoded bodies too.
    const View &file = (*_views)[Buffer::file];
    if (content.only && step.buffer == Buffer::raw && file.source == Source::decoded &&
        &view != &file && seek(index, file, path))
        return true;
    return limit > size_of(view) && starve(view);
}

bool Matcher::lacks(const Step &step, const View &view, Path &path) {
    const Content &content = *step.content();
    const int64_t from = origin(step, view, path);
    const int64_t begin = from + value_of(content.start);
    const int64_t limit = content.span ? begin + value_of(*content.span) : unbounded;
    const Bytes searched = part(view, begin, limit);
    if (find(content, searched, _work) >= 0 || _work < 0)
        return false;

    if (limit <= size_of(view)) {
        if (searched.empty() || (begin < 0 && view.skipped != 0))
            return false;
        reach(view, limit, path);
    } else {
        // Snort wants at least a byte to search, unless the cursor is at the very end.
        if ((searched.empty() && from != size_of(view)) || (view.edge == Edge::cut && content.span))
            return starve(view);
        rely_on_end(view, path);
    }
    if (!step.relative)
        path.buffer.reset();
    return true;
}

std::optional<RegexRunner::Subject> Matcher::subject_of(const Step &step, const View &view,
                                                        const Path &path) {
    const int64_t begin = origin(step, view, path);
    if (begin >= size_of(view)) {
        starve(view);
        return std::nullopt;
    }
    const Regex &regex = *std::get<Pcre>(step.test).regex;
    // What is tied to a start that has left the window can be neither confirmed nor denied.
    if (begin < 0 && regex.anchored())
        return std::nullopt;
    return RegexRunner::Subject{part(view, begin, unbounded), 0, begin >= 0,
                                view.edge != Edge::cut};
}

bool Matcher::seek_regex(size_t index, const View &view, Path &path) {
    const Step &step = _rule->steps[index];
    const Regex &regex = *std::get<Pcre>(step.test).regex;
    std::optional<RegexRunner::Subject> subject = subject_of(step, view, path);
    if (!subject)
        return false;

    while (subject->from < subject->bytes.size) {
        const RegexRunner::Result result = _regexes.run(regex, *subject, false, _work);
        if (result.outcome != Found::match)
            break;
        Path onward = path;
        const int64_t end =
            subject->bytes.data - view.bytes.data + static_cast<int64_t>(result.end);
        reach(view, end, onward);
        // Only a search that never touched the end would find the same in a longer buffer.
        if (view.edge == Edge::open &&
            _regexes.run(regex, *subject, true, _work).outcome != Found::match)
            rely_on_end(view, onward);
        if (!is_http(step.buffer) || step.relative)
            move(onward, step, end);
        if (!step.retries) {
            path = onward;
            return true;
        }
        if (follow(index + 1, onward))
            return true;
        if (regex.anchored() && !onward.provisional)
            return false;
        subject->from = regex.anchored() ? SIZE_MAX : std::max(result.end, subject->from + 1);
    }
    // Most expressions that are tied to the start fail there for good.
    if (view.edge == Edge::open && regex.anchored() && subject->from == 0 && _work >= 0 &&
        _regexes.run(regex, *subject, true, _work).outcome == Found::no_match)
        return false;
    return starve(view);
}

bool Matcher::lacks_regex(const Step &step, const View &view, Path &path) {
    const Regex &regex = *std::get<Pcre>(step.test).regex;
    const std::optional<RegexRunner::Subject> subject = subject_of(step, view, path);
    if (!subject)
        return false;
    if (_regexes.run(regex, *subject, false, _work).outcome != Found::no_match)
        return starve(view);
    if (view.edge != Edge::open || !regex.anchored() ||
        _regexes.run(regex, *subject, true, _work).outcome != Found::no_match)
        rely_on_end(view, path);
    return true;
}

} // namespace weir::rules
