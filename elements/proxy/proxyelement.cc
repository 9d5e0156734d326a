#include <click/config.h>
#include "proxyelement.hh"
#include <click/confparse.hh>
#include <cstring>
#include "../base/topology.hh"
#include "base/text_file.hh"
CLICK_DECLS

void *ProxyElement::cast(const char *name) {
    return std::strcmp(name, "ProxyElement") == 0 ? this : Element::cast(name);
}

int ProxyElement::initialize(ErrorHandler *errh) {
    for (Element *feeder : weir::host::feeders_of(*this))
        if (!feeder->cast("ProxyElement"))
            return errh->error("'%s' sends it packets, but it takes connections from a FromClients",
                               feeder->declaration().c_str());
    return 0;
}

namespace weir::host {

bool TextArg::parse(const String &text, std::string &value, const ArgContext &) {
    value = to_std(cp_unquote(text));
    return true;
}

bool TimeoutArg::parse(const String &text, Time &span, const ArgContext &context) {
    if (!SpanArg::parse(text, span, context))
        return false;
    if (span <= 0)
        context.error("it must be above 0");
    return span > 0;
}

bool FieldArg::parse(const String &text, std::vector<proxy::Field> &fields,
                     const ArgContext &context) const try {
    fields.emplace_back(to_std(cp_unquote(text)), has_value);
    return true;
} catch (const std::invalid_argument &error) {
    context.error("%s", error.what());
    return false;
}

bool NetworksArg::parse(const String &text, proxy::Networks &networks,
                        const ArgContext &context) try {
    networks = proxy::Networks(words_in(to_std(cp_unquote(text))));
    return true;
} catch (const std::invalid_argument &error) {
    context.error("%s", error.what());
    return false;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirProxyElement)
