#ifndef WEIR_CACHENFS_HH
#define WEIR_CACHENFS_HH
#include "proxy/nfs/cache.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

CacheNFS([I<keywords>])

=s proxy

answers NFSv3 calls without asking the server

=d

Answers GETATTR, LOOKUP, ACCESS and READ from what the server has said before, and COMMIT if the
server has already stored every write. All changes go to the server at once, and their data stays in
the cache.

A caller gets only what the server has let the same address, user and groups have. Calls
with Kerberos, and those of other programs such as MOUNT, pass through. It is not for NFSv4, whose
servers call their clients back. All clients must use this one proxy, and all servers of its pool
must export the same files.

Keyword arguments are:

=over 8

=item MEMORY

At this size, what was used least recently is evicted. Default is 256MB.

=item MAX_AGE

The server is asked again about a file after this long. That is when a change that went around the
proxy, or a change to the exports, is noticed. Default is 10min.

=back

=h memory read-only

The bytes in use.

=h purge write-only

Forgets everything.

=e

  FromClients(0.0.0.0:2049) -> FrameRPC -> CacheNFS -> ToServers(filer);
  filer :: ServerPool(192.0.2.1:2049, RESERVED_PORTS true);

=a

FrameRPC, ServerPool
*/
class CacheNFS : public StageElement {
  public:
    const char *class_name() const override { return "CacheNFS"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::rpc; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    std::string memory() const { return std::to_string(_cache->memory()); }
    void purge(const std::string &) { _cache->clear(); }

    std::shared_ptr<weir::proxy::nfs::Cache> _cache;
};

CLICK_ENDDECLS
#endif
