// Finds the first rule that matches, without trying them all.
#pragma once

#include <memory>

#include "apps/middlebox/rule_file.hh"

namespace weir::apps::middlebox {

/// Each rule is filed under the one field in which the fewest others overlap it. A search looks
/// each field up in a segment tree, and tries only the rules that it finds there.
class RuleSet {
  public:
    /// Adds a last rule, on line 0, that drops what is left.
    explicit RuleSet(std::vector<Rule> rules);

    const std::vector<Rule> &rules() const { return _rules; }
    /// A position in `rules`. Adds the number of rules that it tried to `tried`.
    uint32_t first_match(const Opening &opening, uint64_t &tried) const;

  private:
    struct Tree {
        std::vector<Value> starts;    ///< of the leaves, each of which reaches to the next
        std::vector<uint32_t> bounds; ///< node `n` has `rules[bounds[n]]` up to `bounds[n + 1]`
        std::vector<uint32_t> rules;  ///< ascending within a node
    };
    Tree build_tree(size_t which, const std::vector<uint32_t> &filed) const;

    std::vector<Rule> _rules;
    std::array<Tree, field::count> _trees;
    uint32_t _catch_all = 0; ///< the first rule that tests nothing
};

/// Throws `std::runtime_error`, with the file and the line.
std::shared_ptr<const RuleSet> compile_rules(std::string_view text, const std::string &file_name);

} // namespace weir::apps::middlebox
