#include <click/config.h>
#include "respondhttp.hh"
#include "proxy/http/syntax.hh"
CLICK_DECLS

int RespondHTTP::configure(Vector<String> &conf, ErrorHandler *errh) {
    using weir::host::TextArg;
    unsigned status = 0;
    std::string &redirect = _reply.redirect;
    if (Args(conf, this, errh)
            .read_p("STATUS", BoundedIntArg(200, 599), status)
            .read_p("TEXT", TextArg(), _reply.text)
            .read_all_with("SET", weir::host::FieldArg{true}, _reply.fields.replaced)
            .read("REDIRECT", TextArg(), redirect)
            .complete() < 0)
        return -1;
    _reply.status = status != 0 ? status : redirect.empty() ? 200 : 308;
    const bool is_url = weir::ascii::starts_with(redirect, "http://") ||
                        weir::ascii::starts_with(redirect, "https://");
    if (!redirect.empty() && redirect != "https" &&
        !(is_url && weir::proxy::is_field_value(redirect)))
        return errh->error("REDIRECT must be https, or a URL in double quotes");
    if (is_url && redirect.back() == '/')
        redirect.pop_back();
    return 0;
}

StageElement::Node RespondHTTP::make_node(weir::proxy::ProxyThread &) {
    return node_of<weir::proxy::RespondStage>(_reply);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(RespondHTTP)
