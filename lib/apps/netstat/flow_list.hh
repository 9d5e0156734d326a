// The flows that are open now, as a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/monitor.hh"

namespace weir::apps {

/// What one engine's flows looked like at their last events.
struct FlowList {
    struct Row {
        Flow flow;
        std::string app_proto;
    };
    std::optional<Contexts<Row>> rows;
    Time now = 0; ///< of the latest event
};

/// Keeps a `FlowList` up to date.
class FlowLister final : public Subscriber {
  public:
    FlowLister(const Options &options, FlowList &list)
        : _rows(list.rows.emplace(options.flows.capacity)), _now(list.now) {}

    void handle(const Event &event, Control &control) override;
    void forget(uint32_t slot) override { _rows.erase(slot); }

  private:
    Contexts<FlowList::Row> &_rows;
    Time &_now;
};

/// A line of totals, a header, and the `max_rows` flows with the most bytes; closed ones come last.
std::string flow_table(const std::vector<const FlowList *> &lists, size_t max_rows);

} // namespace weir::apps
