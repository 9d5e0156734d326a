#include <click/config.h>
#include "toprogram.hh"
#include "../base/topology.hh"
#include "base/process/accounts.hh"
#include "fromprogram.hh"
#include "proxy/pool/forward.hh"
CLICK_DECLS

int ToProgram::configure(Vector<String> &conf, ErrorHandler *errh) {
    std::string next;
    std::string user;
    if (Args(conf, this, errh)
            .read("NEXT", weir::host::TextArg(), next)
            .read("USER", weir::host::TextArg(), user)
            .complete() < 0)
        return -1;
    if (next.empty())
        return user.empty() ? 0
                            : errh->error("USER is about the module at NEXT, and there is none");
    return weir::host::guarded(errh, [&] {
        _next = {next, user.empty() ? geteuid() : weir::user_id(user)};
    });
}

StageElement::Node ToProgram::make_node(weir::proxy::ProxyThread &thread) {
    for (const FromProgram *source : weir::host::elements_of<FromProgram>(*this, "FromProgram"))
        if (_next && source->listens_at(_next->path))
            throw std::runtime_error(
                "NEXT is this graph's own socket; connect the stages by arrows");
    auto &dialer = thread.add_service<weir::proxy::delegation::ProgramDialer>(
        thread, weir::host::to_std(name()), _next);
    return node_of<weir::proxy::ForwardStage>(dialer.pool());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(ToProgram)
