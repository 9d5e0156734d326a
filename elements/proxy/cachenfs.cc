#include <click/config.h>
#include "cachenfs.hh"
#include "proxy/nfs/nfs_stage.hh"
CLICK_DECLS

int CacheNFS::configure(Vector<String> &conf, ErrorHandler *errh) {
    uint64_t memory = 256 * weir::mebibyte;
    weir::Time max_age = 600 * weir::second;
    if (Args(conf, this, errh)
            .read("MEMORY", weir::host::SizeArg(), memory)
            .read("MAX_AGE", weir::host::TimeoutArg(), max_age)
            .complete() < 0)
        return -1;
    if (memory < weir::proxy::nfs::Cache::min_capacity)
        return errh->error("the cache needs at least 1MB; give its size a unit, as in 256MB");
    _cache = std::make_shared<weir::proxy::nfs::Cache>(memory, max_age);
    return 0;
}

StageElement::Node CacheNFS::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::NfsStage>(_cache);
}

void CacheNFS::add_handlers() {
    add_reading_handler<&CacheNFS::memory>(*this, "memory");
    add_writing_handler<&CacheNFS::purge>(*this, "purge");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(CacheNFS)
