#ifndef WEIR_CACHEHTTP_HH
#define WEIR_CACHEHTTP_HH
#include "proxy/cache/cache_stage.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

CacheHTTP([I<keywords>])

=s proxy

a shared HTTP cache in memory

=d

Answers GET and HEAD from stored replies, as RFC 9111 has it for a shared cache: with freshness,
C<Vary>, validation, conditional requests, single ranges, and invalidation by other methods. All
threads share it, and requests that miss on one URL share one fetch.

It never stores a reply that is C<private> or C<no-store>, that sets a cookie, that was cut short,
or whose end only a closed connection marks. For a request with C<Authorization>, the reply must be
C<public> or say as much. For one with a cookie, it must be C<public> or have a stated lifetime. For
other replies with no stated lifetime, it guesses a tenth of their age, up to a day.

Keyword arguments are:

=over 8

=item MEMORY

At this size, the URLs that were used least recently are evicted. Default is 256MB.

=item MAX_OBJECT

Larger bodies pass without being stored. Default is 16MB, or an eighth of MEMORY if that is less.

=item MAX_STALE

While no server answers, a reply is still served for this long after it has expired, unless its
server forbade that. Default is 1h.

=back

=h memory read-only

The bytes in use.

=h purge write-only

Empties the cache.

=e

  FromClients(0.0.0.0:80) -> FrameHTTP -> CacheHTTP(MEMORY 1GB) -> ToServers(web);

=a

FrameHTTP, AccessLog
*/
class CacheHTTP : public StageElement {
  public:
    const char *class_name() const override { return "CacheHTTP"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    void add_handlers() override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    std::string memory() const { return std::to_string(_store->memory()); }
    void purge(const std::string &) { _store->clear(); }

    weir::proxy::CacheSettings _settings;
    std::shared_ptr<weir::proxy::CacheStore> _store;
};

CLICK_ENDDECLS
#endif
