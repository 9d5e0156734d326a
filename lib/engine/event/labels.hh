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

    void set(uint32_t slot, std::string_view name);
    std::string_view of(uint32_t slot) const { return _names[_numbers[slot]]; }

  private:
    PerFlow<uint16_t> _numbers;
    std::deque<std::string> _names{"other"}; ///< index 0 is used once the table is full
    std::unordered_map<std::string_view, uint16_t> _known;
};

} // namespace weir::engine
