#include "apps/middlebox/rule_set.hh"

#include <numeric>

namespace weir::apps::middlebox {
namespace {

size_t count_below(const std::vector<Value> &sorted, const Value &value) {
    return std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
}

size_t count_up_to(const std::vector<Value> &sorted, const Value &value) {
    return std::upper_bound(sorted.begin(), sorted.end(), value) - sorted.begin();
}

/// The spans of all rules in one field.
class FieldSpans {
  public:
    FieldSpans(const std::vector<Rule> &rules, size_t which) {
        for (const Rule &rule : rules) {
            for (const Span &span : rule.tests[which].intervals()) {
                _lows.push_back(span.low);
                _highs.push_back(span.high);
            }
        }
        std::sort(_lows.begin(), _lows.end());
        std::sort(_highs.begin(), _highs.end());
    }

    /// The most spans that any one span of `set` meets.
    size_t around(const ValueSet &set) const {
        size_t most = 0;
        for (const Span &span : set.intervals())
            most = std::max(most, count_up_to(_lows, span.high) - count_below(_highs, span.low));
        return most;
    }

  private:
    std::vector<Value> _lows;
    std::vector<Value> _highs;
};

bool tests_nothing(const Rule &rule) {
    return std::all_of(rule.tests.begin(), rule.tests.end(),
                       [](const ValueSet &set) { return set.empty(); });
}

} // namespace

RuleSet::RuleSet(std::vector<Rule> rules) : _rules(std::move(rules)) {
    _rules.emplace_back().text = "drop (no rule matched)";
    _catch_all = std::find_if(_rules.begin(), _rules.end(), tests_nothing) - _rules.begin();

    // For each rule, the smallest number of overlapping spans that any of its fields has, and which
    // field that is.
    std::vector<std::pair<size_t, size_t>> best_fields(_catch_all, {SIZE_MAX, 0});
    for (size_t which = 0; which < field::count; ++which) {
        const FieldSpans field_spans(_rules, which);
        for (uint32_t at = 0; at < _catch_all; ++at)
            if (const ValueSet &set = _rules[at].tests[which]; !set.empty())
                best_fields[at] = std::min(best_fields[at], {field_spans.around(set), which});
    }
    std::array<std::vector<uint32_t>, field::count> filed;
    for (uint32_t at = 0; at < _catch_all; ++at)
        filed[best_fields[at].second].push_back(at);
    for (size_t which = 0; which < field::count; ++which)
        _trees[which] = build_tree(which, filed[which]);
}

RuleSet::Tree RuleSet::build_tree(size_t which, const std::vector<uint32_t> &filed) const {
    Tree tree;
    std::vector<Value> &starts = tree.starts;
    for (const uint32_t at : filed)
        for (const Span &span : _rules[at].tests[which].intervals())
            starts.push_back(span.low);
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

    // Node n has the children 2n and 2n + 1, and the leaves are the upper half.
    std::vector<std::pair<uint32_t, uint32_t>> entries;
    for (const uint32_t at : filed) {
        for (const Span &span : _rules[at].tests[which].intervals()) {
            size_t left = starts.size() + count_below(starts, span.low);
            size_t right = starts.size() + count_up_to(starts, span.high);
            for (; left < right; left /= 2, right /= 2) {
                if (left % 2 != 0)
                    entries.emplace_back(left++, at);
                if (right % 2 != 0)
                    entries.emplace_back(--right, at);
            }
        }
    }
    std::sort(entries.begin(), entries.end());
    tree.bounds.resize(2 * starts.size() + 1);
    for (const auto &[node, at] : entries) {
        ++tree.bounds[node + 1];
        tree.rules.push_back(at);
    }
    std::partial_sum(tree.bounds.begin(), tree.bounds.end(), tree.bounds.begin());
    return tree;
}

uint32_t RuleSet::first_match(const Opening &opening, uint64_t &tried) const {
    uint32_t best = _catch_all;
    for (size_t which = 0; which < field::count; ++which) {
        const Tree &tree = _trees[which];
        const size_t leaves = count_up_to(tree.starts, opening[which]);
        if (leaves == 0)
            continue;
        for (size_t node = tree.starts.size() + leaves - 1; node != 0; node /= 2) {
            for (uint32_t i = tree.bounds[node]; i < tree.bounds[node + 1] && tree.rules[i] < best;
                 ++i) {
                ++tried;
                if (_rules[tree.rules[i]].matches(opening))
                    best = tree.rules[i];
            }
        }
    }
    return best;
}

std::shared_ptr<const RuleSet> compile_rules(std::string_view text, const std::string &file_name) {
    return std::make_shared<const RuleSet>(parse_rules(text, file_name));
}

} // namespace weir::apps::middlebox
