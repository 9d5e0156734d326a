#include <click/config.h>
#include "cachehttp.hh"
CLICK_DECLS

int CacheHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint64_t memory = 256 * weir::mebibyte;
    uint64_t max_object = 0;
    if (Args(conf, this, errh)
            .read("MEMORY", weir::host::SizeArg(), memory)
            .read("MAX_OBJECT", weir::host::SizeArg(), max_object)
            .read("MAX_STALE", weir::host::SpanArg(), _settings.max_stale)
            .complete() < 0)
        return -1;
    if (memory < weir::mebibyte)
        return errh->error("the cache needs at least 1MB; give its size a unit, as in 256MB");
    if (max_object > std::min(memory / 2, 1024 * weir::mebibyte))
        return errh->error("MAX_OBJECT may be at most half of MEMORY, and 1GB");
    _settings.max_object =
        max_object != 0 ? max_object : std::min(_settings.max_object, memory / 8);
    _store = std::make_shared<weir::proxy::CacheStore>(memory);
    return 0;
}

StageElement::Node CacheHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::CacheStage>(_store, _settings);
}

void CacheHTTP::add_handlers() {
    add_reading_handler<&CacheHTTP::memory>(*this, "memory");
    add_writing_handler<&CacheHTTP::purge>(*this, "purge");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(CacheHTTP)
