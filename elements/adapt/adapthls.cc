#include <click/config.h>
#include "adapthls.hh"
CLICK_DECLS

int AdaptHLS::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint64_t memory = 64 * weir::mebibyte;
    if (Args(conf, this, errh)
            .read("MEMORY", weir::host::SizeArg(), memory)
            .read("MAX_SEGMENT", weir::host::SizeArg(), _settings.max_segment)
            .read("DROP_FRAMES", _settings.may_drop_frames)
            .complete() < 0)
        return -1;
    if (memory < weir::mebibyte)
        return errh->error("MEMORY must be at least 1MB; give its size a unit, as in 64MB");
    if (_settings.max_segment < 1024 || _settings.max_segment > weir::proxy::Answer::max_size)
        return errh->error("MAX_SEGMENT must be between 1KB and 64MB");
    _viewers = std::make_shared<weir::proxy::hls::Viewers>(memory);
    return 0;
}

StageElement::Node AdaptHLS::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::hls::HlsStage>(_viewers, _settings);
}

void AdaptHLS::add_handlers() {
    add_reading_handler<&AdaptHLS::memory>(*this, "memory");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(AdaptHLS)
