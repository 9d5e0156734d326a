#ifndef WEIR_LIVESINK_HH
#define WEIR_LIVESINK_HH
// What a failed write means on a live link.
#include <click/element.hh>
#include <memory>
#include "output/sink/destination.hh"
#include "output/sink/fault.hh"
CLICK_DECLS

namespace weir::host {

/// Prints messages under the element's name, from any thread.
output::FaultHandler notifier_for(const Element &owner);

/// Wraps the sink of a live graph so that a failed write does not stop packets. The exception is a
/// passive graph's standard output, whose reader ends the run by leaving. Call it from `initialize`.
std::unique_ptr<output::Sink> live_sink(const Element &owner,
                                        const output::Destination &destination,
                                        std::unique_ptr<output::Sink> sink);

} // namespace weir::host

CLICK_ENDDECLS
#endif
