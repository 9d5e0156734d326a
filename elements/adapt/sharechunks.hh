#ifndef WEIR_SHARECHUNKS_HH
#define WEIR_SHARECHUNKS_HH
#include "../proxy/stageelement.hh"
#include "proxy/share/chunk_table.hh"
CLICK_DECLS

/*
=c

ShareChunks([I<keywords>])

=s proxy

keeps one copy of what the replies to slow clients have in common

=d

Cuts the bodies that wait for their clients into chunks, at places that their content
chooses, and keeps equal chunks only once. Pages from one template then take little more memory than
one of them. The kernel is given only what a client is about to take.

It changes no byte of a reply, and two chunks are shared only after all their bytes have been
compared. Put it between CompressHTTP and the server, since compressed pages have little in common.

Keyword arguments are:

=over 8

=item MEMORY

The most that distinct chunks may take. At this size, only bodies that are mostly known are read ahead
of their clients, and others wait at the server or in a SpoolBody. Default is 64MB.

=item MAX_BODY

How far a reply is read ahead of its client. Default is 1MB.

=back

=h memory read-only

The bytes that distinct chunks take now.

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> CompressHTTP -> ShareChunks -> ToServers(web);

=a

SpoolBody, CacheHTTP
*/
class ShareChunks : public StageElement {
  public:
    const char *class_name() const override { return "ShareChunks"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    std::string memory() const { return std::to_string(_table->size()); }

    uint64_t _max_body = weir::mebibyte;
    std::shared_ptr<weir::proxy::ChunkTable> _table;
};

CLICK_ENDDECLS
#endif
