#ifndef WEIR_DESTINATIONARG_HH
#define WEIR_DESTINATIONARG_HH
#include <click/args.hh>
#include <click/confparse.hh>
CLICK_DECLS

namespace weir::host {

/// Parses the name of an output. Click's `FilenameArg` would merge the slashes of `unix://PATH`.
struct DestinationArg {
    static bool parse(const String &text, String &name, const ArgContext &context) {
        const String unquoted = cp_unquote(text);
        if (!unquoted.starts_with("unix://"))
            return FilenameArg::parse(text, name, context);
        name = unquoted;
        return true;
    }
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
