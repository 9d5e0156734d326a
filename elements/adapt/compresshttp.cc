#include <click/config.h>
#include "compresshttp.hh"
CLICK_DECLS

int CompressHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    const weir::host::ChoiceArg levels{{"adaptive", "1", "2", "3", "4", "5", "6", "7", "8", "9"}};
    return Args(conf, this, errh)
        .read("LEVEL", levels, _settings.level)
        .read("MIN_SIZE", weir::host::SizeArg(), _settings.min_size)
        .read("SECRETS", _settings.compresses_secrets)
        .complete();
}

StageElement::Node CompressHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::CompressStage>(_settings);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(CompressHTTP)
