#include <click/config.h>
#include "framehttp.hh"
#include "proxy/stream/framing_stage.hh"
CLICK_DECLS

int FrameHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint64_t max_head = _settings.max_head;
    if (Args(conf, this, errh)
            .read("TRUST", weir::host::NetworksArg(), _settings.trusted)
            .read("FORWARDED", _settings.adds_forwarded)
            .read("HTTP2", _settings.speaks_http2)
            .read("MAX_HEAD", weir::host::SizeArg(), max_head)
            .read("MAX_FIELDS", BoundedIntArg(1, 10000), _settings.max_fields)
            .read("MAX_PIPELINED", BoundedIntArg(1, 1024), _settings.max_pipelined)
            .read("MAX_STREAMS", BoundedIntArg(1, 10000), _settings.max_streams)
            .complete() < 0)
        return -1;
    _settings.max_head = max_head;
    return max_head < 1024 || max_head > weir::mebibyte ? errh->error("MAX_HEAD must be 1KB to 1MB")
                                                        : 0;
}

StageElement::Node FrameHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::FramingStage>(
        std::make_shared<weir::proxy::HttpProtocol>(_settings));
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FrameHTTP)
