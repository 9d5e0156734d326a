#ifndef WEIR_TERMINATETLS_HH
#define WEIR_TERMINATETLS_HH
#include "proxyelement.hh"
CLICK_DECLS

/*
=c

TerminateTLS(CERT, KEY [, I<keywords>])

=s proxy

decrypts the connections of a FromClients

=d

Speaks TLS 1.2 and 1.3 with clients. It must come right after FromClients. If a FrameHTTP follows,
it offers HTTP/2 and HTTP/1.1 by ALPN.

The files are read again at SIGHUP. If one is bad, all the old certificates stay in force.

Keyword arguments are:

=over 8

=item CERT

A PEM file with the certificate, followed by those of any intermediate authorities.

=item KEY

A PEM file with the key, which must not be encrypted. Default is CERT.

=item ALSO

A further certificate file and its key file, separated by a space. It may be repeated. A client gets
the first certificate that has the name which it asks for by SNI, or else CERT.

=item OPTIONAL

Boolean. Whether an empty CERT means that clients speak no TLS, for a graph with a parameter.
Default is false.

=back

=e

  FromClients(0.0.0.0:443) -> TerminateTLS(site.pem, site.key, ALSO shop.pem shop.key)
    -> FrameHTTP -> ToServers(web);

=a

FromClients, FrameHTTP, ServerPool
*/
class TerminateTLS : public ProxyElement {
  public:
    const char *class_name() const override { return "TerminateTLS"; }
    using SharedServer = weir::proxy::Latest<std::shared_ptr<const weir::proxy::TlsServer>>;

    const char *port_count() const override { return PORTS_1_1; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    std::function<void()> reload() override;

    /// Null if it has no certificate.
    const std::shared_ptr<SharedServer> &server() const { return _server; }

  private:
    std::vector<weir::proxy::Credential> _credentials;
    std::shared_ptr<SharedServer> _server;
};

CLICK_ENDDECLS
#endif
