#ifndef WEIR_COMPRESSHTTP_HH
#define WEIR_COMPRESSHTTP_HH
#include "../proxy/stageelement.hh"
#include "proxy/compress/compress_stage.hh"
CLICK_DECLS

/*
=c

CompressHTTP([I<keywords>])

=s proxy

compresses replies as hard as each client's link rewards

=d

Compresses text, JSON, XML and similar replies with gzip, for clients that accept it. It raises the
level while a client's link is the bottleneck, and lowers it while the link waits for the processor.
The level may change within a reply. Above 640 Mbit/s, compressing would only slow a reply down, so
its further parts are merely stored in the gzip stream.

It leaves a reply alone if either side says C<no-transform>, if the request asks for a range or is of
HTTP/1.0, or if the reply is already coded or has a digest. A compressed reply gets a weak C<ETag>, and every reply
that could be compressed gets C<Vary: Accept-Encoding>.

Keyword arguments are:

=over 8

=item LEVEL

C<adaptive>, or a fixed level from 1 to 9. Default is C<adaptive>.

=item MIN_SIZE

Shorter bodies are not compressed. Default is 256 bytes.

=item SECRETS

Whether to compress replies that set a cookie, and replies over TLS to a request with a cookie or
C<Authorization>. The length of such a reply can leak a secret in it, if it also repeats a text that
an attacker chooses. Default is false.

=back

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> CompressHTTP -> ToServers(web);

=a

AdaptJPEG, SpoolBody, FromProgram
*/
class CompressHTTP : public StageElement {
  public:
    const char *class_name() const override { return "CompressHTTP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    weir::proxy::CompressSettings _settings;
};

CLICK_ENDDECLS
#endif
