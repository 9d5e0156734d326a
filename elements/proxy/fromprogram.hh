#ifndef WEIR_FROMPROGRAM_HH
#define WEIR_FROMPROGRAM_HH
#include "base/unix_listener.hh"
#include "proxy/delegation/program_entrance.hh"
#include "proxysource.hh"
CLICK_DECLS

/*
=c

FromProgram(SOCKET [, I<keywords>])

=s proxy

takes the connections that an unchanged server accepts

=d

Makes the graph a module of a server that was started as C<weir-delegate SOCKET PROGRAM>. Each
connection that the program accepts then passes the elements behind this one, as it would behind a
FromClients, and ToProgram gives it back. The program still sees its client's address, so FrameHTTP
adds and removes no forwarded fields, unless the graph also leads to a ToServers. docs/delegation.md
is the guide.

It prints C<listening on SOCKET> to standard error when it is ready. At SIGTERM, new connections go
straight to the program, and open requests may finish for up to 30 seconds.

Keyword arguments are:

=over 8

=item SOCKET

The path of a Unix socket, which it creates for USER with the mode 0600. Only root can give a file
away, so another user makes it 0666 if USER is a third one. Every caller's user is checked either way.

=item USER

The only user who may attach, which is the one who runs B<weir-delegate>. The program's workers may
then change to another. Default is the user who started this graph.

=item OPAQUE

Whether connections that FrameHTTP cannot read go to the program without passing any stage. Those
are the ones that begin with TLS, HTTP/2 or a PROXY header, or on which the program speaks first.
Default is true, unless an InspectStream is behind this element.

=item THREADS

It runs on the first so many threads. Default is 1.

=item CONNECTIONS

At this many clients, idle ones are closed. If there are none, further clients wait, and after a
second they go straight to the program. Default is half of the process's descriptors.

=item MEMORY

As for FromClients.

=item HEAD_TIMEOUT

The time for the whole head of a request. Default is 2 minutes.

=item STALL_TIMEOUT

How long a client may send none of a body, or read none of a reply. Default is 15 minutes.

=item IDLE_TIMEOUT

How long a connection may have no request. Default is 1h, so that the program's own limit decides.

=item TUNNEL_TIMEOUT

How long a relay or a WebSocket may be silent. Default is a year, for the same reason.

=back

=h counters read-only

A name and a number on each line. docs/proxy-operation.md says what they mean.

=h reload write-only

Does for the proxy what SIGHUP does.

=e

  FromProgram(web.sock) -> FrameHTTP -> CompressHTTP -> SpoolBody -> ToProgram;

=a

ToProgram, FromClients, FrameHTTP
*/
class FromProgram : public ProxySource {
  public:
    const char *class_name() const override { return "FromProgram"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;

    bool listens_at(const std::string &path) const;

    weir::proxy::Frontend &add_frontend(weir::proxy::ProxyThread &thread, bool &relays) override;
    void stop_listening() override;
    bool is_successor() const override { return _listener && _listener->has_predecessor(); }

  private:
    std::string address() const override { return _path; }
    void listen(const std::string &user);

    std::string _path;
    uid_t _user = 0;
    std::optional<bool> _passes_opaque;
    std::shared_ptr<weir::UnixListener> _listener;
    std::shared_ptr<weir::proxy::delegation::EntranceGroup> _group =
        std::make_shared<weir::proxy::delegation::EntranceGroup>();
};

CLICK_ENDDECLS
#endif
