// Finds the literals that repeat one or two bytes.
#pragma once

#include <map>
#include <vector>

#include "detect/rules/databases.hh"
#include "weir/bytes.hh"

namespace weir::detect::rules {

/// Hyperscan would confirm such a literal anew at each place in a run. This looks at a run once.
/// An *echo* is a byte that equals the one a period before it, in either letter case.
class Repeats {
  public:
    /// 1 or 2, or 0 for a literal that does not repeat so, or too briefly.
    static size_t period_of(std::string_view literal);

    explicit Repeats(size_t period) : _period(period) {}

    /// Its bytes must outlive this, and be in lower case if it is `nocase`.
    void add(const Literal &literal);
    /// For each literal in the order of `add`: where its first occurrence ends, or 0.
    void find(Bytes bytes, std::vector<uint32_t> &ends) const;

  private:
    /// The bytes that a run repeats, in lower case and in order of value.
    using Unit = std::pair<uint8_t, uint8_t>;

    Unit unit_of(Bytes run) const;
    void search_run(Bytes bytes, size_t begin, size_t echoes, std::vector<uint32_t> &ends) const;

    size_t _period;
    size_t _fewest_echoes = SIZE_MAX;
    std::vector<Literal> _literals;
    std::multimap<Unit, size_t> _by_unit;
};

} // namespace weir::detect::rules
