// Finds the few rules, of many that list addresses, which name a given host.
#pragma once

#include <algorithm>
#include <vector>

#include "detect/rules/rule.hh"

namespace weir::detect::rules {

class HostIndex {
  public:
    void add(const HostSet &hosts, RuleId rule) {
        for (const Interval<Host> &interval : hosts.intervals())
            _entries.push_back({interval, interval.high, rule});
    }
    /// Call it once, after the last `add`.
    void sort() {
        std::sort(_entries.begin(), _entries.end(),
                  [](const Entry &a, const Entry &b) { return a.hosts.low < b.hosts.low; });
        for (size_t at = 1; at < _entries.size(); ++at)
            _entries[at].highest = std::max(_entries[at].highest, _entries[at - 1].highest);
    }

    bool empty() const { return _entries.empty(); }
    template <typename Visitor>
    void for_each_rule(Host host, Visitor &&visit) const {
        auto entry = std::partition_point(_entries.begin(), _entries.end(),
                                          [&](const Entry &one) { return one.hosts.low <= host; });
        while (entry != _entries.begin() && (--entry)->highest >= host)
            if (entry->hosts.high >= host)
                visit(entry->rule);
    }

  private:
    struct Entry {
        Interval<Host> hosts;
        Host highest; ///< of this entry and all before it
        RuleId rule;
    };

    std::vector<Entry> _entries;
};

} // namespace weir::detect::rules
