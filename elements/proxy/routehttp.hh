#ifndef WEIR_ROUTEHTTP_HH
#define WEIR_ROUTEHTTP_HH
#include "proxy/stages/route.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

RouteHTTP(I<patterns>, ...)

=s proxy

chooses an output by a request's host and path

=d

Each argument belongs to one output, and has one or more patterns that spaces separate. A pattern is
the start of a path (C</img/>), a host (C<example.org>), all hosts below a name (C<*.example.org>),
a host with a path, or C<-> for everything. The most specific host wins, and then the longest path.
A request that matches nothing gets 404. There may be 4,096 patterns.

Paths are compared, and passed on, in their normal form: C</a/../%69mg/> is C</img/>. Servers differ
on whether C<%2F>, a backslash, a semicolon or a doubled slash separates segments. A
request gets 400 if its output depends on that, or if its path hides a C<..> behind them.

=h routes read/write

The arguments, separated by commas. A new list must have one for each output.

=e

  ... -> route :: RouteHTTP(/img/ /css/, api.example.org, -);
  route[0] -> CacheHTTP -> ToServers(files);
  route[1] -> ToServers(api);
  route[2] -> ToServers(web);

=a

FrameHTTP, RewriteHTTP, RespondHTTP, Membership
*/
class RouteHTTP : public StageElement {
  public:
    const char *class_name() const override { return "RouteHTTP"; }
    const char *port_count() const override { return "1/1-"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    void take_routes(const Vector<String> &arguments);
    std::string routes() const { return _routes->get()->text(); }
    void set_routes(const std::string &text);

    std::shared_ptr<weir::proxy::Latest<weir::proxy::Routes>> _routes =
        std::make_shared<weir::proxy::Latest<weir::proxy::Routes>>();
};

CLICK_ENDDECLS
#endif
