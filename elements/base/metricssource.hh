#ifndef WEIR_METRICSSOURCE_HH
#define WEIR_METRICSSOURCE_HH
#include <click/element.hh>
#include "output/metrics/metrics.hh"
CLICK_DECLS

/// An element outside any chain that has something for ServeMetrics. It must `cast` to this name.
class MetricsSource {
  public:
    /// Adds metrics of its own to the page, and the records of a log to `outputs`.
    virtual void add_metrics(weir::output::Page &page, weir::output::Metrics &outputs) const = 0;
    /// Whether this process replaces another, which keeps its other ports until it has drained.
    virtual bool is_successor() const { return false; }

  protected:
    ~MetricsSource() = default;
};

CLICK_ENDDECLS
#endif
