#include "proxy/compress/level_control.hh"

#include <array>

namespace weir::proxy {

/// The levels between these differ too little from them to be worth a step.
constexpr std::array<int, 4> level_steps = {1, 4, 6, 9};

int LevelControl::level() const {
    return level_steps[_step];
}

void LevelControl::adjust(const Path &path, size_t previous_size, double load) {
    const bool is_backed_up = path.unsent != 0;
    const bool is_idle = path.in_flight < previous_size / 2 || path.in_flight < path.window / 2;
    if (is_backed_up && load < 2)
        _step += _step + 1 < level_steps.size();
    else if (!is_backed_up && is_idle)
        _step -= _step != 0;
}

} // namespace weir::proxy
