// A chain's counters in Prometheus's text format.
#pragma once

#include <map>
#include <string>

#include "weir/engine.hh"

namespace weir::output {

/// Flows, by `EndReason`.
using Endings = std::array<uint64_t, static_cast<size_t>(EndReason::reload) + 1>;

struct Metrics {
    using ByLabel = std::map<std::string, uint64_t>;

    Counters chain;
    Endings endings{};
    /// Packets that never reached the chain, by reason.
    ByLabel missed = {{"kernel", 0}, {"nic", 0}, {"duplicate", 0}};
    /// By the name of a log or an exporter.
    ByLabel records;
    ByLabel lost_records;

    std::string text() const;
};

} // namespace weir::output
