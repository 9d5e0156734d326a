#ifndef WEIR_TOPOLOGY_HH
#define WEIR_TOPOLOGY_HH
// Questions about the shape of a graph. They follow push and pull connections alike, and are valid
// from `initialize` on.
#include <click/element.hh>
#include <functional>
#include <vector>
CLICK_DECLS

namespace weir::host {

/// Every element of the graph, in declaration order.
std::vector<Element *> all_elements(const Element &any);
/// One entry for each connection into `target`.
std::vector<Element *> feeders_of(const Element &target);
/// One entry for each push connection out of `source`.
std::vector<Element *> pushed_to_by(const Element &source);

using Neighbours = std::function<std::vector<Element *>(const Element &)>;
/// Every other element that steps to `neighbours` lead to, nearest first.
std::vector<Element *> reachable_from(const Element &start, const Neighbours &neighbours);

/// The elements upstream of `target` that nothing feeds, apart from any Idle.
std::vector<Element *> sources_of(const Element &target);
/// Every element from which packets can reach `target`, nearest first.
std::vector<Element *> upstream_of(const Element &target);
/// Every element that packets from `source` can reach, nearest first.
std::vector<Element *> downstream_of(const Element &source);

/// Whether this element puts packets on a link, or hands them to the kernel. Unlike the other
/// questions, a source may ask this in `configure`.
bool sends_packets(Element &element);
/// Whether any element of the graph does.
bool graph_sends_packets(const Element &any);

/// Whether the graph has an element that may add or strip headers, or read their annotations. If it
/// has none, sources and chains spare themselves the work that only such elements need.
bool has_header_elements(const Element &any);

/// Whether packets from `source` can reach a stock element that handles them one by one and passes
/// them on. FastClick rebuilds a batch behind such an element without ending its list, so the last
/// packet that passed still points to one that did not. Batches of one packet are safe.
bool feeds_unbatched_element(const Element &source);

} // namespace weir::host

CLICK_ENDDECLS
#endif
