#include <click/config.h>
#include "annotations.hh"
#include <click/args.hh>
#include <click/confparse.hh>
#include <click/handlercall.hh>
#include <algorithm>
#include "topology.hh"
CLICK_DECLS

namespace weir::anno {
namespace {

bool has_first_keyword(Element &element) {
    Vector<String> arguments;
    cp_argvec(HandlerCall::call_read(&element, "config"), arguments);
    return std::any_of(arguments.begin(), arguments.end(), [](String argument) {
        bool is_set = false;
        return cp_shift_spacevec(argument) == "FIRST" && BoolArg::parse(argument, is_set) && is_set;
    });
}

bool writes_first_timestamp(Element &element) {
    if (element.cast("SetTimestamp"))
        return has_first_keyword(element);
    return element.cast("AggregateLast") || element.cast("FromIPSummaryDump") ||
           element.cast("FromNetFlowSummaryDump");
}

} // namespace

int flags_offset(const Element &any) {
    for (Element *element : host::all_elements(any))
        if (writes_first_timestamp(*element))
            return 18;
    return 36;
}

} // namespace weir::anno

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirAnnotations)
