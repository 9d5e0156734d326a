#include <click/config.h>
#include "sharechunks.hh"
#include "proxy/share/share_stage.hh"
CLICK_DECLS

int ShareChunks::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint64_t memory = 64 * weir::mebibyte;
    if (Args(conf, this, errh)
            .read("MEMORY", weir::host::SizeArg(), memory)
            .read("MAX_BODY", weir::host::SizeArg(), _max_body)
            .complete() < 0)
        return -1;
    if (memory < weir::mebibyte)
        return errh->error("MEMORY must be at least 1MB; give it a unit, as in 64MB");
    if (_max_body < weir::mebibyte / 4 || _max_body > 64 * weir::mebibyte)
        return errh->error("MAX_BODY must be 256KB to 64MB");
    _table = std::make_shared<weir::proxy::ChunkTable>(memory);
    return 0;
}

StageElement::Node ShareChunks::make_node(weir::proxy::ProxyThread &thread) {
    return node_of<weir::proxy::ShareStage>(_table, _max_body, thread.lane.thread == 0);
}

void ShareChunks::add_handlers() {
    add_reading_handler<&ShareChunks::memory>(*this, "memory");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ShareChunks)
