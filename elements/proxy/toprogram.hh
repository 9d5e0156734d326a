#ifndef WEIR_TOPROGRAM_HH
#define WEIR_TOPROGRAM_HH
#include "proxy/delegation/program_dialer.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

ToProgram([I<keywords>])

=s proxy

gives a connection back to the program that delegated it

=d

Sends the requests of a FromProgram's client, or its bytes if no framer comes before it, to the
program that accepted the connection. The requests go one at a time. The program's own timeouts
apply, and when it closes its end, the client's connection closes after the last reply.

Keyword arguments are:

=over 8

=item NEXT

The SOCKET of another graph's FromProgram. That module then stands between this one and the program,
in its own process and with its own rights. While it is not running, connections skip it. Default is
none.

=item USER

Who may have started that module, besides root. Default is the user who started this graph.

=back

=e

  FromProgram(front.sock) -> FrameHTTP -> CompressHTTP -> ToProgram(NEXT spool.sock);

=a

FromProgram, ToServers
*/
class ToProgram : public StageElement {
  public:
    const char *class_name() const override { return "ToProgram"; }
    const char *port_count() const override { return PORTS_1_0; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    Node make_node(weir::proxy::ProxyThread &thread) override;

    std::string next_path() const { return _next ? _next->path : ""; }

  private:
    std::optional<weir::proxy::delegation::NextModule> _next;
};

CLICK_ENDDECLS
#endif
