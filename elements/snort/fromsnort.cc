#include <click/config.h>
#include "fromsnort.hh"
#include <click/error.hh>
#include "tosnort.hh"
CLICK_DECLS

bool ToSnortArg::parse(const String &text, ToSnort *&element, const ArgContext &context) {
    Element *named = nullptr;
    if (!ElementArg::parse(text, named, context))
        return false;
    element = static_cast<ToSnort *>(named->cast("ToSnort"));
    if (!element)
        context.error("'%s' is not a ToSnort", named->declaration().c_str());
    return element != nullptr;
}

int FromSnort::configure(Vector<String> &conf, ErrorHandler *errh) {
    if (Args(conf, this, errh).read_mp("TOSNORT", ToSnortArg(), _inlet).complete() < 0)
        return -1;
    if (!_inlet->set_outlet(*this))
        return errh->error("'%s' has a FromSnort already", _inlet->name().c_str());
    return 0;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FromSnort)
