#include "detect/rules/rule_list.hh"

#include <algorithm>
#include <functional>

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

size_t fingerprint_of(std::string_view text) {
    std::string dense(text.substr(0, text.rfind(';')));
    dense.erase(
        std::remove_if(dense.begin(), dense.end(), [](char c) { return c == ' ' || c == '\t'; }),
        dense.end());
    return std::hash<std::string>()(dense);
}

} // namespace

// Of two rules with the same gid and sid, Snort keeps the higher revision, or else the later rule.
// So a rule that Weir refuses can still replace one that it accepts.
void RuleList::add(ParsedRule parsed, std::string_view text) {
    Entry entry{std::move(parsed), fingerprint_of(text), std::nullopt};
    if (!entry.parsed.refusal.empty())
        refuse(entry, entry.parsed.refusal);
    const Signature &signature = entry.parsed.rule.signature;
    if (signature.id == 0)
        return;
    const auto [known, is_new] =
        _places.try_emplace({signature.gid, signature.id}, _entries.size());
    if (is_new) {
        _entries.push_back(std::move(entry));
        return;
    }
    Entry &kept = _entries[known->second];
    if (signature.rev >= kept.parsed.rule.signature.rev)
        std::swap(entry, kept);
    leave_out(entry, kept);
}

void RuleList::finish() {
    _set.rules.reserve(_entries.size());
    for (Entry &entry : _entries)
        if (!entry.refusal)
            _set.rules.push_back(std::move(entry.parsed.rule));
    link_flowbits(_set, _lost_changes);
}

void RuleList::refuse(Entry &entry, std::string reason) {
    const Rule &rule = entry.parsed.rule;
    entry.refusal = _set.refused.size();
    Refusal &refusal = _set.refused.emplace_back(Refusal::of(rule, std::move(reason)));
    refusal.may_block |= entry.parsed.hides_blocking_rule;
    if (!entry.parsed.has_header)
        refusal.header.reset();
    note_changes(rule, _lost_changes);
}

/// A copy or an older revision of a rule is passed over. A different rule with its sid is a mistake.
void RuleList::leave_out(Entry &loser, const Entry &winner) {
    const Rule &lost = loser.parsed.rule;
    const Rule &kept = winner.parsed.rule;
    const bool is_copy = loser.fingerprint == winner.fingerprint && lost.action == kept.action;
    const bool is_older = lost.signature.rev < kept.signature.rev;
    const bool is_alike =
        lost.signature.message == kept.signature.message && lost.action == kept.action;
    const std::string clash = fmt::format(
        "a different rule at {} has the same sid, and replaces it", text_of(kept.place));
    // An older revision with another message or action may be an unrelated rule. If it blocks, it
    // is reported as refused, and not merely passed over.
    if (!is_copy && !(is_older && (is_alike || !is_blocking(lost.action)))) {
        if (!loser.refusal)
            refuse(loser, clash);
        return;
    }
    if (!is_copy && !is_alike)
        _set.warnings.push_back({lost.place, fmt::format("sid {}: {}", lost.signature.id, clash)});
    if (loser.refusal)
        _set.refused[*loser.refusal].may_block = loser.parsed.hides_blocking_rule;
    _set.passed_over.push_back(
        {lost.place,
         fmt::format("sid {}, which {} replaces", lost.signature.id, text_of(kept.place)),
         {}});
}

} // namespace weir::detect::rules
