#include <click/config.h>
#include "framerpc.hh"
#include "proxy/message/protocol.hh"
#include "proxy/message/rpc_framer.hh"
#include "proxy/stream/framing_stage.hh"
CLICK_DECLS

StageElement::Node FrameRPC::make_node(weir::proxy::ProxyThread &) {
    using namespace weir::proxy;
    return node_of<FramingStage>(
        std::make_shared<MessageProtocol>([] { return std::make_unique<RpcFramer>(); }));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FrameRPC)
