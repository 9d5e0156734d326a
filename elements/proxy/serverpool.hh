#ifndef WEIR_SERVERPOOL_HH
#define WEIR_SERVERPOOL_HH
#include "membership.hh"
#include "output/metrics/page.hh"
CLICK_DECLS

/*
=c

ServerPool([SERVERS, I<keywords>])

=s proxy

a set of servers, and how requests are shared among them

=d

Its members come from exactly one of SERVERS, FILE, FROM and ORIGINAL. Connections to them are kept
open and shared among clients. A server that is removed finishes the requests that it has.

Three failed connects or health checks in a row take a server out, and two good probes bring it
back. If no server can be reached, requests try them all the same.

Keyword arguments are:

=over 8

=item SERVERS

Up to 4,096 servers, separated by spaces. Each is C<host:port>, or C<"https://host:port"> for TLS,
in quotes since two slashes start a comment. A name stands for all its addresses, and is resolved
again at SIGHUP.

=item FILE

A file of such servers, with C<#> for comments. It is read again at SIGHUP.

=item FROM

A Membership, whose etcd lists the servers.

=item POOL

The name under which etcd lists them. Default is the element's name.

=item ORIGINAL

Boolean. Whether the server is the address that a client wanted before FromClients(TRANSPARENT) got
it. Default is false.

=item POLICY

C<round_robin>, C<random>, C<sticky> (one server for each client connection), C<least> (the fewest
open requests, weighted by the load that etcd has), C<hash> (by URL) or C<address> (by the client's
address). With the last two, a server that leaves moves only its own share. Default is
C<round_robin>.

=item HEALTH

A path to ask each server for. A status from 200 to 399 is good. Default is none, so that only
connects decide.

=item HEALTH_HOST

The C<Host> of those requests. Default is the server's name.

=item HEALTH_INTERVAL

The time between probes. Default is 1s.

=item PIPELINE

How many GET and HEAD requests, of any clients, may be open on one connection. That saves much work,
but a slow reply delays those behind it, and a server that gives a reply a wrong length would mix up
the clients' replies. Default is 1.

=item CONNECTIONS

The most that each thread opens to each server. Default is no limit.

=item QUEUE

If more requests than this wait for those on one thread, the next gets 503. Default is 1024.

=item RETRIES

How often a request may go to another server. Beyond an allowance of 1,024, repeats are limited to a
fifth of all requests. Default is 2.

=item CONNECT_TIMEOUT

It includes a TLS handshake. Default is 2s.

=item REPLY_TIMEOUT

How long a server may be silent while it owes a reply. Default is 60s.

=item IDLE_TIMEOUT

How long an unused connection is kept. Default is 30s.

=item CA

A PEM file of the authorities that may sign the servers' certificates. Default is those of the
system.

=item SERVER_NAME

The name that their certificates must have. Default is each server's own name or address.

=item VERIFY

Boolean. Whether to check their certificates at all. Default is true.

=item CERT

A PEM file with a certificate to show to servers. Default is none.

=item KEY

The PEM file with its key. Default is CERT.

=item PROXY_PROTOCOL

1 or 2, to begin each connection with a PROXY header of that version. Clients then share no
connections. Default is 0, for none.

=item KEEP_SOURCE

Boolean. Whether to connect from the client's address, which needs CAP_NET_RAW and routes that bring
the replies back. Default is false.

=item RESERVED_PORTS

Boolean. Whether a client that connects from a port below 1024 is connected onward from such a port,
as NFS servers ask. It needs CAP_NET_BIND_SERVICE. Default is false.

=back

=h servers read/write

Reads as one line for each server, with its state, its load and its count of requests. Writing a
list replaces the members until the next reload.

=h policy read/write

POLICY.

=e

  web :: ServerPool(192.0.2.1:80 192.0.2.2:80, POLICY least, HEALTH /up);
  api :: ServerPool("https://192.0.2.3", SERVER_NAME api.example.org, CA ca.pem);

=a

ToServers, Membership
*/
class ServerPool : public ProxyElement {
  public:
    const char *class_name() const override { return "ServerPool"; }
    int configure_phase() const override { return CONFIGURE_PHASE_DEFAULT - 10; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    std::function<void()> reload() override;
    void add_services(weir::proxy::ProxyThread &thread) override;

    const std::shared_ptr<weir::proxy::SharedPool> &shared() const { return _shared; }
    /// Adds the servers of every pool in the graph.
    static void add_metrics_of_all(const Element &any, weir::output::Page &page);

  private:
    int check(const weir::proxy::PoolSettings &settings, ErrorHandler *errh);
    std::function<void()> load(const weir::proxy::Servers &servers);
    std::string servers() const;
    void set_servers(const std::string &list);
    std::string policy() const;
    void set_policy(const std::string &word);

    std::shared_ptr<weir::proxy::SharedPool> _shared;
    std::string _list;
    String _file;
    Membership *_membership = nullptr;
    String _name_in_etcd;
    weir::proxy::TlsClient::Settings _tls;
};

CLICK_ENDDECLS
#endif
