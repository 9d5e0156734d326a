#ifndef WEIR_FROMCLIENTS_HH
#define WEIR_FROMCLIENTS_HH
#include "proxy/net/tcp_entrance.hh"
#include "proxysource.hh"
CLICK_DECLS

/*
=c

FromClients(LISTEN [, I<keywords>])

=s proxy

accepts TCP connections for a proxy

=d

Listens on an address, and gives each connection to the elements behind it. No packet travels on
those arrows: requests follow them, and replies come back the same way. Without a framer such as
FrameHTTP, the graph relays bytes. docs/proxy.md is the guide.

It prints C<listening on ADDRESS> to standard error when it is ready. SIGHUP reloads certificates,
pools and modules, and reopens logs. SIGTERM stops the listening and lets open requests finish for
up to 30 seconds. After a hot-swap, the old graph's connections finish in the same way.

A graph may have several. They share their threads and their counters.

Keyword arguments are:

=over 8

=item LISTEN

C<host:port>, C<[v6]:port>, or a port on 127.0.0.1. Port 0 is any free one.

=item THREADS

It runs on the first so many threads, each with its own listener and its own connections to servers.
Default is 1.

=item ALLOW

Addresses and prefixes that may connect. Default is all.

=item PROXY_PROTOCOL

Addresses and prefixes of the proxies in front of this one. If it is given, only they may connect,
and each connection must begin with a PROXY header of version 1 or 2, whose addresses are then the
client's. Default is none.

=item TRANSPARENT

C<tproxy> or C<redirect>, for connections that netfilter diverts here in that way. Their local
address is then the one that the client wanted. Default is C<none>.

=item HANDOVER

The path of a Unix socket. A new process with the same path takes the listeners and the sockets of
ServeMetrics, and this one then drains and exits. Default is none.

=item CONNECTIONS

At this many clients, idle ones are closed, and if there are none it stops accepting. Default is
three fifths of the process's descriptors, or half of them for a relay.

=item MEMORY

The cap on the buffers and the state of all connections. Near it, slow clients get smaller buffers,
and then those that hold the most are closed. Caches and chains have caps of their own. The values
of several FromClients add up. Default is 1 GB, or less on a small machine.

=item HEAD_TIMEOUT

The time for a TLS handshake and the whole head of a request. Default is 10s.

=item STALL_TIMEOUT

How long a client may send none of a body, or read none of a reply. Default is 60s.

=item IDLE_TIMEOUT

How long a connection may have no request. Default is 60s.

=item TUNNEL_TIMEOUT

How long a relay or a WebSocket may be silent. Default is 1h.

=back

=h port read-only

The port that it listens on.

=h counters read-only

A name and a number on each line. docs/proxy-operation.md says what they mean.

=h reload write-only

Does for the proxy what SIGHUP does.

=e

  FromClients(0.0.0.0:8080) -> FrameHTTP -> ToServers(web);
  web :: ServerPool(192.0.2.1:80 192.0.2.2:80);

=a

TerminateTLS, FrameHTTP, FrameRPC, ToServers, ServerPool, FromProgram, ServeMetrics
*/
class FromClients : public ProxySource, public ProxyPort {
  public:
    const char *class_name() const override { return "FromClients"; }
    void *cast(const char *name) override;
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;

    uint16_t listening_port() const override { return _endpoint.port; }
    bool is_successor() const override { return _is_successor; }
    weir::File take_metrics_socket(const weir::SocketAddress &address) override {
        return _listeners ? _listeners->take_metrics_socket(address) : weir::File();
    }
    void offer_metrics_socket(const std::shared_ptr<const weir::File> &socket) override {
        if (_listeners)
            _listeners->offer_metrics_socket(socket);
    }
    bool is_in_charge() const override {
        return _listeners ? !_listeners->has_predecessor() : !_is_replaced;
    }

    weir::proxy::Frontend &add_frontend(weir::proxy::ProxyThread &thread, bool &relays) override;
    void listen_on_all() const override { _listeners->listen_on_all(); }
    bool is_replaced() override { return _is_replaced = _listeners->poll_successor(); }
    void stop_listening() override { _listeners.reset(); }

  private:
    std::string address() const override { return weir::proxy::endpoint_text(_endpoint); }
    void relieve_predecessor() override { _listeners->relieve_predecessor(); }
    void listen(const std::string &address, const std::string &handover);
    void refuse_loop() const;
    std::string port() const { return std::to_string(_endpoint.port); }

    weir::proxy::TcpSettings _settings;
    std::shared_ptr<weir::proxy::Listeners> _listeners;
    weir::proxy::Endpoint _endpoint;
    bool _is_successor = false;
    bool _is_replaced = false;
};

CLICK_ENDDECLS
#endif
