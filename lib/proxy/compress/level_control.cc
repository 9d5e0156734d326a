#include "proxy/compress/level_control.hh"

#include <array>

namespace weir::proxy {
namespace {

/// The levels between these differ too little from them to be worth a step.
constexpr std::array<int, 3> level_steps = {1, 6, 9};
/// At this load, a new piece would wait for a worker.
constexpr double full_load = 1;
/// Below this, a connection has only just started, or its link is slow.
constexpr uint64_t small_window = 32 << 10;
/// In bytes for each second. A link of this rate carries text faster than level 1 can compress it.
constexpr uint64_t storing_rate = 80'000'000;

} // namespace

int LevelControl::choose(double load) {
    if (load >= full_load && _step != 0)
        --_step;
    return _is_link_faster ? 0 : level_steps[_step];
}

void LevelControl::adjust(const Path &path, size_t previous_size, double load) {
    // A small window will be full in a moment, so it is enough that nothing has been acknowledged.
    const bool is_small = path.window < small_window;
    const bool is_backed_up = path.unsent != 0 || (is_small && path.in_flight >= previous_size);
    const bool is_idle = path.in_flight < (is_small ? previous_size / 8 : path.window / 2);
    if (is_backed_up && load < full_load / 2 && _step + 1 < level_steps.size())
        ++_step;
    else if (!is_backed_up && is_idle && _step != 0)
        --_step;
    _is_link_faster = path.rate >= storing_rate;
}

} // namespace weir::proxy
