// Finds the literals that repeat one or two bytes.
#pragma once

#include <map>
#include <vector>

#include "detect/rules/databases.hh"
#include "weir/bytes.hh"

namespace weir::detect::rules {

/// Hyperscan would confirm a literal such as `AAAA` again at each position in a run of that byte.
/// This class examines each run only once. Here, a *repeat* is a byte that equals the byte one
/// period before it, ignoring letter case.
class Repeats {
  public:
    /// Returns the literal's period, 1 or 2. Returns 0 if it has neither period, or is too short.
    static size_t period_of(std::string_view literal);

    explicit Repeats(size_t period) : _period(period) {}

    /// The literal's bytes must outlive this object, and be in lower case if it is `nocase`.
    void add(const Literal &literal);
    /// For each literal in the order of `add`: where its first occurrence ends, or 0.
    void find(Bytes bytes, std::vector<uint32_t> &ends) const;

  private:
    /// The bytes that a run repeats, in lower case and in order of value.
    using Unit = std::pair<uint8_t, uint8_t>;

    Unit unit_of(Bytes run) const;
    void search_run(Bytes bytes, size_t begin, size_t repeats, std::vector<uint32_t> &ends) const;

    size_t _period;
    size_t _fewest_repeats = SIZE_MAX;
    std::vector<Literal> _literals;
    std::multimap<Unit, size_t> _by_unit;
};

} // namespace weir::detect::rules
