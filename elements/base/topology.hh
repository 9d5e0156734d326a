#ifndef WEIR_TOPOLOGY_HH
#define WEIR_TOPOLOGY_HH
// Questions about the shape of a graph. They follow push and pull connections alike, and are valid
// from `initialize` on.
#include <click/element.hh>
#include <vector>
CLICK_DECLS

namespace weir::host {

/// Every element from which packets can reach `target`, nearest first.
std::vector<Element *> upstream_of(const Element &target);
/// Every element that packets from `source` can reach, nearest first.
std::vector<Element *> downstream_of(const Element &source);

/// Whether this element puts packets on a link, or hands them to the kernel.
bool sends_packets(Element &element);
/// Whether any element of the graph does.
bool graph_sends_packets(const Element &any);

/// Whether the graph has an element that may add or strip headers, or read their annotations. If it
/// has none, sources and chains spare themselves the work that only such elements need.
bool has_header_elements(const Element &any);

} // namespace weir::host

CLICK_ENDDECLS
#endif
