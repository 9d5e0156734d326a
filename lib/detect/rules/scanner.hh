// Runs Hyperscan over the databases of one index.
#pragma once

#include "detect/rules/rule_index.hh"

struct hs_scratch;

namespace weir::detect::rules {

/// One for each engine.
class Scanner {
  public:
    struct Hit {
        const std::vector<LiteralSet::User> *users;
        uint32_t end;
    };

    /// Throws `std::bad_alloc`.
    explicit Scanner(const RuleIndex &index);

    /// Returns the first occurrence of each literal, and perhaps later ones. The result is valid
    /// until the next call.
    const std::vector<Hit> &scan(const std::vector<const LiteralSet *> &sets, Bytes bytes);
    /// The same for a field, which is seldom long enough for a run of one byte to matter.
    const std::vector<Hit> &scan_field(const LiteralSet &literals, Bytes bytes) {
        _hits.clear();
        scan(literals, bytes, 0);
        return _hits;
    }

  private:
    void scan(const LiteralSet &literals, Bytes bytes, size_t at);

    std::shared_ptr<hs_scratch> _scratch;
    std::vector<Hit> _hits;
    std::vector<uint32_t> _ends; ///< of repeats
};

} // namespace weir::detect::rules
