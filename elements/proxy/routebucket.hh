#ifndef WEIR_ROUTEBUCKET_HH
#define WEIR_ROUTEBUCKET_HH
#include "proxy/s3/bucket_stage.hh"
#include "serverpool.hh"
#include "stageelement.hh"
CLICK_DECLS

/*
=c

RouteBucket(ETCD, POOL [, DOMAIN])

=s proxy

makes several S3 stores look like one

=d

Has the ToServers behind it send each S3 request to the store that holds its bucket. A new bucket is
placed on a store that is in service, and etcd records that under C</weir/buckets/>, so that any
number of proxies agree. Buckets that a proxy has seen are served while etcd is away.

ListBuckets goes to every store, and the lists are merged. That also records the buckets that the
stores had already. Requests are not changed, so their signatures stay valid, and every store must
accept the same keys. A copy between buckets on different stores gets 501.

Keyword arguments are:

=over 8

=item ETCD

A Membership.

=item POOL

The ServerPool of the stores. A store is known by the host and port that the pool was given.

=item DOMAIN

A name such as C<s3.example.org>, so that the host C<photos.s3.example.org> means the bucket
C<photos>. Default is none, so that only paths name buckets.

=back

=e

  FromClients(0.0.0.0:9000) -> FrameHTTP -> RouteBucket(etcd, stores) -> ToServers(stores);

=a

Membership, ServerPool
*/
class RouteBucket : public StageElement {
  public:
    const char *class_name() const override { return "RouteBucket"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    bool takes(Traffic traffic) const override { return traffic == Traffic::http; }
    Node make_node(weir::proxy::ProxyThread &thread) override;

  private:
    Membership *_membership = nullptr;
    ServerPool *_stores = nullptr;
    std::string _domain;
    std::shared_ptr<weir::proxy::Placements> _placements =
        std::make_shared<weir::proxy::Placements>();
};

CLICK_ENDDECLS
#endif
