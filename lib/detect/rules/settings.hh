// The `name value, name value` lists of thresholds, datasets and other options.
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
    std::optional<std::string_view> take_optional(const std::string &name);
    /// Takes `track`, which may have these values besides `by_src` and `by_dst`.
    Track take_track(SmallSet<Track> others);
    /// Takes all that is left.
    Rate take_rate(bool has_type, Dialect dialect);
    /// Refuses what has not been taken.
    void finish() const;

  private:
    std::map<std::string, std::string_view> _values;
};

} // namespace weir::detect::rules
