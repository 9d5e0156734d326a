#include <click/config.h>
#include "toservers.hh"
#include "proxy/pool/forward.hh"
CLICK_DECLS

int ToServers::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh)
        .read_mp("POOL", weir::host::NamedArg<ServerPool>{"ServerPool"}, _pool)
        .complete();
}

StageElement::Node ToServers::make_node(weir::proxy::ProxyThread &thread) {
    return node_of<weir::proxy::ForwardStage>(thread.pool(_pool->shared()));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToServers)
