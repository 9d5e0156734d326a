#include <click/config.h>
#include "topology.hh"
#include <click/batchelement.hh>
#include <algorithm>
#include <set>
#include "support.hh"
CLICK_DECLS

namespace weir::host {
namespace {

template <typename Neighbours>
std::vector<Element *> reachable_from(const Element &start, Neighbours neighbours) {
    std::vector<Element *> found;
    std::set<const Element *> seen{&start};
    for (size_t next = 0; next <= found.size(); ++next)
        for (Element *neighbour : neighbours(next == 0 ? start : *found[next - 1]))
            if (seen.insert(neighbour).second)
                found.push_back(neighbour);
    return found;
}

std::vector<Element *> receivers_of(const Element &source) {
    std::vector<Element *> receivers;
    for (int port = 0; port < source.noutputs(); ++port)
        if (source.output_is_push(port))
            receivers.push_back(source.output(port).element());
    for (int i = 0; i < source.router()->nelements(); ++i) {
        Element *element = source.router()->element(i);
        for (int port = 0; port < element->ninputs(); ++port)
            if (element->input_is_pull(port) && element->input(port).element() == &source)
                receivers.push_back(element);
    }
    return receivers;
}

bool leaves_headers_alone(Element &element) {
    static constexpr const char *classes[] = {"ChainElement", "RelayElement", "RemoveDuplicates",
                                              "ToCapture",    "ToInterface",  "ToSnort",
                                              "FromSnort",    "Counter",      "Discard",
                                              "Idle",         "Paint",        "PaintSwitch",
                                              "Tee",          "ToDump"};
    return element.ninputs() == 0 ||
           std::any_of(std::begin(classes), std::end(classes),
                       [&](const char *name) { return element.cast(name); });
}

} // namespace

std::vector<Element *> upstream_of(const Element &target) {
    return reachable_from(target, feeders_of);
}

std::vector<Element *> downstream_of(const Element &source) {
    return reachable_from(source, receivers_of);
}

bool sends_packets(Element &element) {
    static constexpr const char *classes[] = {"InterfaceSender", "ToDevice",  "ToDPDKDevice",
                                              "ToHost",          "KernelTun", "KernelTap"};
    return std::any_of(std::begin(classes), std::end(classes),
                       [&](const char *name) { return element.cast(name); });
}

bool graph_sends_packets(const Element &any) {
    for (int i = 0; i < any.router()->nelements(); ++i)
        if (sends_packets(*any.router()->element(i)))
            return true;
    return false;
}

bool has_header_elements(const Element &any) {
    for (int i = 0; i < any.router()->nelements(); ++i)
        if (!leaves_headers_alone(*any.router()->element(i)))
            return true;
    return false;
}

bool feeds_unbatched_element(const Element &source) {
    const std::vector<Element *> later = downstream_of(source);
    return std::any_of(later.begin(), later.end(), [](const Element *element) {
        return element->noutputs() > 0 && element->output_is_push(0) &&
               !dynamic_cast<const BatchElement *>(element);
    });
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirTopology)
