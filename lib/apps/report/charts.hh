// The drawings of a report. They are plain SVG and HTML, with no script.
#pragma once

#include "apps/report/digest.hh"
#include "apps/report/html.hh"

namespace weir::apps::report {

/// Bit rates over time, above a strip each for retransmissions, gaps and alerts.
Html traffic_chart(const Timeline &timeline);
Html round_trip_chart(const Digest &digest);

} // namespace weir::apps::report
