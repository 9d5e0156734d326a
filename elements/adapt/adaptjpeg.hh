#ifndef WEIR_ADAPTJPEG_HH
#define WEIR_ADAPTJPEG_HH
#include "../proxy/stageelement.hh"
#include "proxy/jpeg/jpeg_stage.hh"
CLICK_DECLS

/*
=c

AdaptJPEG([I<keywords>])

=s proxy

makes JPEG images smaller for clients on slow links

=d

Zeroes the weak, high DCT coefficients of the C<image/jpeg> bodies of 200 replies to GET, on a
worker thread. The slower the client's link, the more are zeroed. An image keeps its size in pixels,
its colour space and its metadata. A client on a fast link gets the original bytes.

The rate of a link is the sum over the connections from one address, and is remembered for 30
seconds, for about 8,000 addresses. While it is unknown, an image under 64KB passes unchanged. A
larger one starts out as the original, and if the link proves slow, the part that has not been sent
is replaced: the lower rows lose detail, or a progressive image loses its last scans. That is
repeated if the link gets much slower.

A reply that is degraded, or that may yet be, is C<private> and fresh for at most an hour. It has no
C<Last-Modified>, offers no ranges, and has a weak C<ETag> of its own. A revalidation gets 304 while
the link is known to be slow, and otherwise the image anew. HEAD describes the original.

Attachments, ranges and replies to HTTP/1.0 pass unchanged, and so do messages with C<no-transform>, a
content coding, a digest or trailers. So does an image that is malformed, arithmetic-coded or not 8-bit, that has data
after its end, as a motion photo does, or that has APP11 segments, such as content credentials.

An image also passes unchanged if it is under 2KB or over MAX_SIZE, if it has more than 25 million
pixels, 32 scans or 1,024 segments, if the link carries it in 10ms, if it would shrink by less than
a tenth, or if the server has not sent all of it after 2s. All images pass while each worker has
four jobs, or while they would take the proxy beyond half of its memory.

Keyword arguments are:

=over 8

=item FAST

A rate in Mbit/s. Links of this rate or more get the originals. On a link that is half as
fast, images are cut to about half their size, and so on, as far as STRENGTH allows. Default is 10.

=item STRENGTH

The floor for the quality, from 1 to 64. A coefficient is only zeroed if it is smaller than this
times its frequency, which is the sum of its row and column in the block. At 16, which links of
2.7 Mbit/s get, a typical photograph has under a third of its size. Default is 32, which links of
1.6 Mbit/s or less get, and at which smooth areas show blocks.

=item KEEP

Keep this many coefficients of each block, in zigzag order, whatever the link. It is from 1 to 64,
and takes the place of FAST and STRENGTH. By default the link decides.

=item MAX_SIZE

Larger images pass unchanged. It is at most 64MB. Default is 8MB.

=back

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> AdaptJPEG -> CacheHTTP -> ToServers(web);

=a

FrameHTTP, CacheHTTP
*/
class AdaptJPEG : public StageElement {
  public:
    const char *class_name() const override { return "AdaptJPEG"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    weir::proxy::jpeg::Settings _settings;
    std::shared_ptr<weir::proxy::jpeg::ClientRates> _rates;
};

CLICK_ENDDECLS
#endif
