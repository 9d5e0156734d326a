// The application protocol of each flow, as a number into the names seen so far.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "weir/per_flow.hh"

namespace weir::engine {

class Labels {
  public:
    explicit Labels(uint32_t capacity) : _numbers(capacity) {}

    /// `has_label` says whether the flow in this slot has been given a name before.
    void set(uint32_t slot, std::string_view name, bool has_label);
    std::string_view of(uint32_t slot) const { return _names[_numbers[slot].present]; }
    /// The last name that the flow had which differs from its present one; else empty.
    std::string_view former(uint32_t slot) const {
        const auto [present, former] = _numbers[slot];
        return former == present ? std::string_view() : _names[former];
    }

  private:
    struct Numbers {
        uint16_t present;
        uint16_t former;
    };

    PerFlow<Numbers> _numbers;
    std::deque<std::string> _names{"other"}; ///< index 0 is used once the table is full
    std::unordered_map<std::string_view, uint16_t> _known;
};

} // namespace weir::engine
