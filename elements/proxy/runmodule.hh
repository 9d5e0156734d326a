#ifndef WEIR_RUNMODULE_HH
#define WEIR_RUNMODULE_HH
#include "proxy/stages/module.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

RunModule(FILE [, ARGUMENT])

=s proxy

runs a stage or a framer of your own

=d

Loads a C++ module that was compiled against Weir's headers. A stage sees requests and replies, and
may change, delay, answer or route them; it has as many outputs as the graph connects. A framer
teaches the proxy a protocol, and has one output. docs/proxy-modules.md is the guide.

If the file has changed at SIGHUP, new exchanges go to the new code, and open ones finish on the
old. A file that is bad, or was built for another version of Weir, changes nothing. An exception
ends only its own exchange.

Keyword arguments are:

=over 8

=item FILE

The compiled module. Whoever can write to it can run code in this process.

=item ARGUMENT

A text for the stage's constructor. It may be repeated. Default is none.

=back

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> RunModule(tenant.so, ARGUMENT directory)
    -> ToServers(web);

=a

FrameHTTP, ServerPool, Membership, RunFunctions
*/
class RunModule : public StageElement {
  public:
    const char *class_name() const override { return "RunModule"; }
    const char *port_count() const override { return "1/-"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    std::function<void()> reload() override;
    bool takes(Traffic traffic) const override { return !_is_framer || traffic == Traffic::stream; }
    Traffic gives(Traffic taken) const override { return _is_framer ? Traffic::messages : taken; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    class Context;
    using LatestModule = weir::proxy::Latest<std::shared_ptr<const weir::proxy::ProxyModule>>;

    String _path;
    std::vector<std::string> _arguments;
    std::shared_ptr<LatestModule> _module = std::make_shared<LatestModule>();
    bool _is_framer = false;
};

CLICK_ENDDECLS
#endif
