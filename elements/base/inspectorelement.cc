#include <click/config.h>
#include "inspectorelement.hh"
#include "eventdispatcher.hh"
#include <click/confparse.hh>
#include <cstring>
#include "perengine.hh"
CLICK_DECLS

namespace {

/// Like `FilenameArg`, but it also takes an empty name.
struct FilenameOrEmptyArg {
    static bool parse(const String &text, String &name, const ArgContext &args) {
        return cp_unquote(text).empty() || FilenameArg::parse(text, name, args);
    }
};

} // namespace

void *InspectorElement::cast(const char *name) {
    return std::strcmp(name, "InspectorElement") == 0 ? this : EventElement::cast(name);
}

Args &InspectorElement::read_inspector(Args &args, const char *keyword) {
    _keyword = keyword;
    return read_event(args)
        .read_mp(keyword, FilenameOrEmptyArg(), _path)
        .read("OPTIONAL", _optional);
}

void InspectorElement::add_path_handler(const char *name) {
    weir::host::add_report<&InspectorElement::path_text>(*this, name);
    add_file_handler(name);
}

int InspectorElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0 ||
        (reads_any_stream() ? read_any_stream(errh) : require_stream(errh)) < 0)
        return -1;
    if (is_enabled())
        return 0;
    if (!_optional)
        return errh->error("%s is empty; name a file", _keyword);
    // A passive graph may be there for its logs, but an inline one must not forward all unseen.
    if (!dispatcher()->chain_options().flows.forwarding)
        return 0;

    String choices;
    for (const auto *other : weir::host::elements_of<InspectorElement>(*this, "InspectorElement")) {
        if (other->is_enabled())
            return 0;
        choices += String(choices ? " or " : "") + other->_keyword;
    }
    return errh->error("nothing would be inspected; name a file in %s", choices.c_str());
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirInspectorElement)
