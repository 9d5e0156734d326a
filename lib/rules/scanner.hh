// Runs Hyperscan over the databases of one index.
#pragma once

#include "rules/rule_index.hh"

struct hs_scratch;

namespace weir::rules {

/// One for each engine.
class Scanner {
  public:
    struct Hit {
        const std::vector<LiteralSet::User> *users;
        uint32_t end;
    };

    /// Throws `std::bad_alloc`.
    explicit Scanner(const RuleIndex &index);

    /// The first occurrence of each literal. The result lasts until the next call.
    const std::vector<Hit> &scan(const RuleGroup &group, Buffer buffer, Bytes bytes);

  private:
    std::shared_ptr<hs_scratch> _scratch;
    const LiteralSet *_literals = nullptr; ///< that are being sought
    std::vector<Hit> _hits;
};

} // namespace weir::rules
