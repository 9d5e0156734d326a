// The rules that have been read so far, with one for each gid and sid.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "detect/rules/flowbits.hh"
#include "detect/rules/rule_parser.hh"
#include "detect/rules/rule_set.hh"

namespace weir::detect::rules {

/// A generator and a signature. In a filter, 0 stands for all.
using Identity = std::pair<uint32_t, uint32_t>;

class RuleList {
  public:
    /// Rules that are refused or replaced are recorded in `set` as soon as they are added.
    explicit RuleList(RuleSet &set) : _set(set) {}

    /// `text` is the rule as it was written, without its action.
    void add(ParsedRule parsed, std::string_view text);
    /// Moves the rules into the set, but for those that depend on a refused rule's flowbits.
    void finish();

  private:
    struct Entry {
        ParsedRule parsed;
        size_t fingerprint;            ///< of its text, without blanks
        std::optional<size_t> refusal; ///< its place among the set's refusals
    };

    void refuse(Entry &entry, std::string reason);
    void leave_out(Entry &loser, const Entry &winner);

    RuleSet &_set;
    std::vector<Entry> _entries;
    std::map<Identity, size_t> _places; ///< in `_entries`
    ChangedBits _lost_changes;
};

} // namespace weir::detect::rules
