// The `name value, name value` lists of thresholds and suppressions.
#pragma once

#include <map>
#include <string>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

/// Faults throw `std::invalid_argument`.
class Settings {
  public:
    explicit Settings(std::string_view text);

    bool empty() const { return _values.empty(); }
    std::string_view take(const std::string &name);
    /// Whether `track` says `by_src`.
    bool take_tracking();
    /// Takes all that is left.
    Rate take_rate(bool has_type);
    /// Refuses what has not been taken.
    void finish() const;

  private:
    std::map<std::string, std::string_view> _values;
};

} // namespace weir::detect::rules
