#ifndef WEIR_CHAINPLAN_HH
#define WEIR_CHAINPLAN_HH
#include "../base/chainelement.hh"
CLICK_DECLS

namespace weir::host {

/// The event trees under a chain's dispatchers. Every filter and action must be initialised.
Plan plan_of(const std::vector<ChainElement *> &chain);

} // namespace weir::host

CLICK_ENDDECLS
#endif
