#include <click/config.h>
#include "framerpc.hh"
#include "proxy/message/protocol.hh"
#include "proxy/message/rpc_framer.hh"
#include "proxy/stream/framing_stage.hh"
CLICK_DECLS

StageElement::Node FrameRPC::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::FramingStage>(std::make_shared<weir::proxy::MessageProtocol>(
        [] { return std::make_unique<weir::proxy::RpcFramer>(); }));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FrameRPC)
