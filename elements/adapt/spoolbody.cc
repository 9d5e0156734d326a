#include <click/config.h>
#include "spoolbody.hh"
#include <cstdlib>
#include "proxy/spool/spool_stage.hh"
CLICK_DECLS

int SpoolBody::configure(Vector<String> &conf, ErrorHandler *errh) {
    std::string directory;
    uint64_t capacity = 4096 * weir::mebibyte;
    if (Args(conf, this, errh)
            .read_p("DIRECTORY", weir::host::TextArg(), directory)
            .read("CAPACITY", weir::host::SizeArg(), capacity)
            .read("MAX_BODY", weir::host::SizeArg(), _max_body)
            .complete() < 0)
        return -1;
    if (std::min(capacity, _max_body) < weir::mebibyte)
        return errh->error("CAPACITY and MAX_BODY must be at least 1MB; give them a unit");
    // /tmp is often kept in memory.
    if (const char *usual = std::getenv("TMPDIR"); directory.empty())
        directory = usual && *usual ? usual : "/var/tmp";
    // The file is made now, before DropPrivileges takes effect.
    return weir::host::guarded(
        errh, [&] { _file = std::make_shared<weir::proxy::SpoolFile>(directory, capacity); });
}

StageElement::Node SpoolBody::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::SpoolStage>(_file, _max_body);
}

void SpoolBody::add_handlers() {
    add_reading_handler<&SpoolBody::size>(*this, "size");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SpoolBody)
