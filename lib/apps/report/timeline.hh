// Counts over any span of time, in a bounded number of bins.
#pragma once

#include <array>
#include <vector>

#include "weir/bytes.hh"

namespace weir::apps::report {

/// Bins start at multiples of their width, and each width divides the next. So the result depends
/// neither on the order of the events nor on how they were shared out.
class Timeline {
  public:
    static constexpr Time max_bins = 240;

    enum Series : uint8_t {
        bytes_to_server,
        bytes_to_client,
        bytes_in_no_flow,
        retransmissions,
        gaps,
        alerts,
        series_count
    };
    using Bin = std::array<uint64_t, series_count>;

    /// The bin that holds `time`. The reference lasts until the next call.
    Bin &at(Time time) {
        if (time < _start || time >= end())
            cover(time, _width);
        return _bins[(time - _start) / _width];
    }
    void merge(const Timeline &other);

    const std::vector<Bin> &bins() const { return _bins; }
    Time start() const { return _start; }
    Time end() const { return _start + _width * static_cast<Time>(_bins.size()); }
    Time width() const { return _width; }

  private:
    /// Makes the bins reach `time`, and at least `width` wide.
    void cover(Time time, Time width);
    void add(const Timeline &finer);

    std::vector<Bin> _bins;
    Time _start = 0;
    Time _width = millisecond;
};

} // namespace weir::apps::report
