// Tells the dialect of a rule set from its syntax.
#pragma once

#include <array>
#include <string_view>

#include "weir/rule_keyword.hh"

namespace weir::detect::rules {

class DialectSurvey {
  public:
    /// `text` is what follows a rule's action.
    void note(std::string_view text, bool has_several_lines);
    /// The set has a line that only a snort.conf can have.
    void note_snort_conf() { _is_snort_conf = true; }
    /// Snort 2, unless over a twentieth of the rules contradict that. Then it is the dialect that the
    /// fewest rules contradict, and a tie goes to Snort 2 and next to Suricata.
    Dialect result() const;

  private:
    std::array<size_t, std::size(all_dialects)> _misfits{};
    bool _is_snort_conf = false;
    size_t _rules = 0;
    size_t _rules_on_several_lines = 0;
};

} // namespace weir::detect::rules
