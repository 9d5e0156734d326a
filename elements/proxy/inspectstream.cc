#include <click/config.h>
#include "inspectstream.hh"
#include "proxy/stages/inspect.hh"
CLICK_DECLS

int InspectStream::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh)
        .read_mp("TAP", weir::host::NamedArg<FromProxy>{"FromProxy"}, _tap)
        .complete();
}

StageElement::Node InspectStream::make_node(weir::proxy::ProxyThread &thread) {
    return node_of<weir::proxy::InspectStage>(_tap->tap(thread.lane.thread));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(InspectStream)
