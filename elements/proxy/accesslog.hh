#ifndef WEIR_ACCESSLOG_HH
#define WEIR_ACCESSLOG_HH
#include "../base/metricssource.hh"
#include "../output/output.hh"
#include "proxy/stages/access_log.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

AccessLog([FILENAME])

=s proxy

logs each request or relayed connection

=d

Writes one line of EVE JSON, of the type C<access>, when an exchange ends. It shows the request as
it passed this element. docs/proxy-operation.md lists the members. The file is appended to, and
reopened at SIGHUP. A file that does not keep up loses records and holds up no client.

Keyword arguments are:

=over 8

=item FILENAME

Any output that FlowLog takes, which other logs may share. If it is empty, nothing is logged.
Default is C<->, for standard output.

=back

=h count read-only

The number of records.

=h lost read-only

The number that the file did not take.

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> AccessLog(access.json) -> ToServers(web);

=a

FrameHTTP, FlowLog
*/
class AccessLog : public StageElement, public MetricsSource {
  public:
    const char *class_name() const override { return "AccessLog"; }
    void *cast(const char *name) override;
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void take_state(Element *old, ErrorHandler *) override;
    void cleanup(CleanupStage stage) override;
    void add_handlers() override;
    std::function<void()> reload() override;
    bool is_unused() const override { return _filename.empty(); }
    Node make_node(weir::proxy::ProxyThread &thread) override;
    void add_metrics(weir::output::Page &, weir::output::Metrics &outputs) const override;

  private:
    struct Writer {
        std::shared_ptr<weir::proxy::AccessLogStage> stage;
        int thread;
    };

    uint64_t records() const;
    std::string count() const { return std::to_string(records()); }
    std::string lost() const { return std::to_string(_output.lost()); }

    String _filename = "-";
    weir::host::Output _output{*this};
    /// After a hot-swap it also has those of the old graph, whose last exchanges are logged here.
    std::vector<Writer> _writers;
};

CLICK_ENDDECLS
#endif
