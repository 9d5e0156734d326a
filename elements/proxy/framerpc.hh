#ifndef WEIR_FRAMERPC_HH
#define WEIR_FRAMERPC_HH
#include "stageelement.hh"
CLICK_DECLS

/*
=c

FrameRPC

=s proxy

turns a connection into ONC RPC calls

=d

Reads the records of ONC RPC over TCP, as NFS uses them, and passes each call on. Replies are paired
with calls by their XID, and go back as soon as they come. Each client has a connection of its own
to a server, and loses its own when that one breaks, so that it sends its open calls again.

A record may have 8 MB, and a client 128 calls open. A malformed record closes the connection.

=e

  FromClients(0.0.0.0:2049) -> FrameRPC -> CacheNFS -> ToServers(filer);

=a

FromClients, CacheNFS, RunModule
*/
class FrameRPC : public StageElement {
  public:
    const char *class_name() const override { return "FrameRPC"; }
    bool takes(Traffic traffic) const override { return traffic == Traffic::stream; }
    Traffic gives(Traffic) const override { return Traffic::rpc; }
    Node make_node(weir::proxy::ProxyThread &thread) override;
};

CLICK_ENDDECLS
#endif
