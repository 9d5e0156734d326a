#include "apps/report/timeline.hh"

#include <algorithm>
#include <utility>

namespace weir::apps::report {
namespace {

Time next_round_span(Time span) {
    constexpr Time minute = 60 * second;
    constexpr Time hour = 60 * minute;
    static constexpr Time spans[] = {5 * millisecond,   10 * millisecond,
                                     50 * millisecond,  100 * millisecond,
                                     500 * millisecond, second,
                                     5 * second,        10 * second,
                                     30 * second,       minute,
                                     5 * minute,        10 * minute,
                                     30 * minute,       hour,
                                     3 * hour,          6 * hour};
    const Time *next = std::upper_bound(std::begin(spans), std::end(spans), span);
    return next == std::end(spans) ? 2 * span : *next;
}

} // namespace

void Timeline::cover(Time time, Time width) {
    const Time first = _bins.empty() ? time : std::min(time, _start);
    const Time last = _bins.empty() ? time : std::max(time, end() - 1);
    while (last / width - first / width >= max_bins)
        width = next_round_span(width);

    const Timeline old = std::exchange(*this, {});
    _width = width;
    _start = first / width * width;
    _bins.resize(last / width - first / width + 1);
    add(old);
}

void Timeline::add(const Timeline &finer) {
    Time time = finer._start;
    for (const Bin &counts : finer._bins) {
        Bin &sums = _bins[(time - _start) / _width];
        for (size_t series = 0; series < series_count; ++series)
            sums[series] += counts[series];
        time += finer._width;
    }
}

void Timeline::merge(const Timeline &other) {
    if (other._bins.empty())
        return;
    cover(other._start, std::max(_width, other._width));
    cover(other.end() - 1, _width);
    add(other);
}

} // namespace weir::apps::report
