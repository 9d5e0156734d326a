#include <click/config.h>
#include "routebucket.hh"
#include "base/text_file.hh"
CLICK_DECLS

int RouteBucket::configure(Vector<String> &conf, ErrorHandler *errh) {
    using weir::host::NamedArg;
    if (Args(conf, this, errh)
            .read_mp("ETCD", NamedArg<Membership>{"Membership"}, _membership)
            .read_mp("POOL", NamedArg<ServerPool>{"ServerPool"}, _stores)
            .read_p("DOMAIN", weir::host::TextArg(), _domain)
            .complete() < 0)
        return -1;
    _domain = weir::lower_case(_domain);
    return _membership->is_unused() ? errh->error("'%s' has no URL", _membership->name().c_str())
                                    : 0;
}

StageElement::Node RouteBucket::make_node(weir::proxy::ProxyThread &thread) {
    return node_of<weir::proxy::BucketStage>(_placements, thread.pool(_stores->shared()),
                                             thread.pool(_membership->cluster()), _domain);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RouteBucket)
