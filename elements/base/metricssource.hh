#ifndef WEIR_METRICSSOURCE_HH
#define WEIR_METRICSSOURCE_HH
#include <click/element.hh>
#include "base/file.hh"
#include "base/socket_address.hh"
#include "output/metrics/metrics.hh"
CLICK_DECLS

/// An element outside any chain that has something for ServeMetrics. It must `cast` to this name.
class MetricsSource {
  public:
    /// Adds metrics of its own to the page, and the records of a log to `outputs`.
    virtual void add_metrics(weir::output::Page &page, weir::output::Metrics &outputs) const = 0;
    /// Whether this process replaces another, which may keep the port of the metrics for a while.
    virtual bool is_successor() const { return false; }

    /// The rest is for a source that hands its sockets from one process to the next. This gives the
    /// predecessor's socket for metrics at that address, or an empty one.
    virtual weir::File take_metrics_socket(const weir::SocketAddress &) { return {}; }
    virtual void offer_metrics_socket(const std::shared_ptr<const weir::File> &) {}
    /// False until the predecessor is relieved, and again once a successor is serving.
    virtual bool is_in_charge() const { return true; }

  protected:
    ~MetricsSource() = default;
};

CLICK_ENDDECLS
#endif
