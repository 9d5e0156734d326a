#ifndef WEIR_TIMEOUTS_HH
#define WEIR_TIMEOUTS_HH
// The timeouts of a chain's flows, each with the name of its handler.
#include "weir/options.hh"

namespace weir::host {

struct Timeout {
    const char *handler;
    Time FlowOptions::*member;
};
constexpr Timeout timeouts[] = {{"idle_timeout", &FlowOptions::idle_timeout},
                                {"tcp_timeout", &FlowOptions::tcp_timeout},
                                {"handshake_timeout", &FlowOptions::handshake_timeout},
                                {"closed_timeout", &FlowOptions::closed_timeout},
                                {"active_timeout", &FlowOptions::active_timeout},
                                {"inspected_timeout", &FlowOptions::inspected_timeout}};

} // namespace weir::host

#endif
