// A chain's counters in Prometheus's text format.
#pragma once

#include "output/metrics/page.hh"
#include "weir/engine.hh"

namespace weir::output {

/// Flows, by `EndReason`.
using Endings = std::array<uint64_t, static_cast<size_t>(EndReason::reload) + 1>;

struct Metrics {
    using ByLabel = Page::ByLabel;

    Counters chain;
    Endings endings{};
    /// Packets that never reached the chain, by reason.
    ByLabel missed = {{"kernel", 0}, {"nic", 0}, {"duplicate", 0}};
    /// By the name of a log or an exporter.
    ByLabel records;
    ByLabel lost_records;

    void add_chain_to(Page &page) const;
    void add_outputs_to(Page &page) const;
};

} // namespace weir::output
