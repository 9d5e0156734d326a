#include "detect/rules/keywords/lowering.hh"

#include <algorithm>
#include <numeric>

#include "detect/rules/chains.hh"
#include "detect/rules/fast_pattern.hh"
#include "detect/rules/regex.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

void check_steps(const std::vector<Step> &steps) {
    bool decoded = false;
    for (const Step &step : steps) {
        if (step.buffer == Buffer::base64 && !decoded)
            reject("base64_data needs a base64_decode before it");
        // A second `base64_decode` would overwrite the bytes that an earlier step is still
        // searching.
        if (std::holds_alternative<Base64Decode>(step.test) && std::exchange(decoded, true))
            reject("it has more than one base64_decode");
        if (const Content *content = step.content(); content && content->span)
            if (!content->span->variable &&
                content->span->constant < static_cast<int64_t>(content->bytes.size()))
                reject("a content is longer than its depth or within");
    }
}

/// An expression that matches a buffer which ends with the content, in the place that it must have.
std::shared_ptr<const Regex> ending_regex(const Content &content) {
    const int64_t start = std::max<int64_t>(content.start.constant, 0);
    if (content.start.variable || (content.span && content.span->variable))
        reject("a negated content with endswith cannot be placed by a variable");
    std::string pattern;
    if (content.span)
        pattern = fmt::format("^.{{{},{}}}", start,
                              start + content.span->constant - content.bytes.size());
    else if (start != 0)
        pattern = fmt::format("(?<=.{{{}}})", start);
    return std::make_shared<Regex>(pattern + pattern_of(content) + "\\z", "s");
}

/// Replaces `endswith` by a test that no byte follows or, after a `!`, by a negated expression.
void lower_endings(RuleDraft &draft) {
    Rule &rule = draft.rule;
    for (auto at = draft.endings.rbegin(); at != draft.endings.rend(); ++at) {
        Step &step = rule.steps[*at];
        if (step.negated) {
            step.test = Pcre{ending_regex(std::get<Content>(step.test))};
            rule.has_regex = true;
            continue;
        }
        Step end = step;
        end.test = IsDataAt{};
        end.relative = end.negated = true;
        rule.steps.insert(rule.steps.begin() + static_cast<ptrdiff_t>(*at) + 1, std::move(end));
        if (rule.fast && rule.fast->step > *at)
            ++rule.fast->step;
    }
}

/// Suricata has a cursor for each buffer. One cursor does the same once each buffer's steps are
/// together.
void group_by_buffer(Rule &rule) {
    std::vector<Step> &steps = rule.steps;
    const auto first_alike = [&](size_t at) {
        return std::find_if(steps.begin(), steps.end(), [&](const Step &other) {
            return other.buffer == steps[at].buffer && other.value_group == steps[at].value_group;
        });
    };
    std::vector<size_t> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return first_alike(a) < first_alike(b); });
    if (std::is_sorted(order.begin(), order.end()))
        return;
    std::vector<Step> grouped;
    grouped.reserve(steps.size());
    for (const size_t at : order)
        grouped.push_back(std::move(steps[at]));
    steps = std::move(grouped);
    if (rule.fast)
        rule.fast->step = std::find(order.begin(), order.end(), rule.fast->step) - order.begin();
}

} // namespace

void lower_steps(RuleDraft &draft) {
    Rule &rule = draft.rule;
    check_steps(rule.steps);
    lower_endings(draft);
    if (draft.is_suricata())
        group_by_buffer(rule);
    for (const Step &step : rule.steps)
        if (step.negated || std::holds_alternative<Length>(step.test))
            rule.monotone = false;
    rule.fast = choose_fast_pattern(rule.steps, rule.fast);
    link_steps(rule, draft.dialect);
}

} // namespace weir::detect::rules
