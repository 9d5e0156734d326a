#include <click/config.h>
#include "topology.hh"
#include <click/batchelement.hh>
#include <click/router.hh>
#include <algorithm>
#include <set>
CLICK_DECLS

namespace weir::host {
namespace {

bool is_any_of(Element &element, std::initializer_list<const char *> classes) {
    return std::any_of(classes.begin(), classes.end(),
                       [&](const char *name) { return element.cast(name); });
}

std::vector<Element *> receivers_of(const Element &source) {
    std::vector<Element *> receivers = pushed_to_by(source);
    for (Element *element : all_elements(source))
        for (int port = 0; port < element->ninputs(); ++port)
            if (element->input_is_pull(port) && element->input(port).element() == &source)
                receivers.push_back(element);
    return receivers;
}

bool leaves_headers_alone(Element &element) {
    return element.ninputs() == 0 ||
           is_any_of(element, {"ChainElement", "RelayElement", "RemoveDuplicates", "ToCapture",
                               "ToInterface", "ToSnort", "FromSnort", "Counter", "Discard", "Idle",
                               "Paint", "PaintSwitch", "Tee", "ToDump"});
}

} // namespace

std::vector<Element *> all_elements(const Element &any) {
    std::vector<Element *> all(any.router()->nelements());
    for (int i = 0; i < any.router()->nelements(); ++i)
        all[i] = any.router()->element(i);
    return all;
}

std::vector<Element *> pushed_to_by(const Element &source) {
    std::vector<Element *> receivers;
    for (int port = 0; port < source.noutputs(); ++port)
        if (source.output_is_push(port))
            receivers.push_back(source.output(port).element());
    return receivers;
}

std::vector<Element *> feeders_of(const Element &target) {
    std::vector<Element *> feeders;
    for (Element *element : all_elements(target))
        for (int port = 0; port < element->noutputs(); ++port)
            if (element->output_is_push(port) && element->output(port).element() == &target)
                feeders.push_back(element);
    for (int port = 0; port < target.ninputs(); ++port)
        if (target.input_is_pull(port))
            feeders.push_back(target.input(port).element());
    return feeders;
}

std::vector<Element *> reachable_from(const Element &start, const Neighbours &neighbours) {
    std::vector<Element *> found;
    std::set<const Element *> seen{&start};
    for (size_t next = 0; next <= found.size(); ++next)
        for (Element *neighbour : neighbours(next == 0 ? start : *found[next - 1]))
            if (seen.insert(neighbour).second)
                found.push_back(neighbour);
    return found;
}

std::vector<Element *> sources_of(const Element &target) {
    const auto feeders_but_idle = [](const Element &element) {
        std::vector<Element *> feeders = feeders_of(element);
        feeders.erase(std::remove_if(feeders.begin(), feeders.end(),
                                     [](Element *feeder) { return feeder->cast("Idle"); }),
                      feeders.end());
        return feeders;
    };
    std::vector<Element *> sources;
    for (Element *element : reachable_from(target, feeders_but_idle))
        if (feeders_of(*element).empty())
            sources.push_back(element);
    return sources;
}

std::vector<Element *> upstream_of(const Element &target) {
    return reachable_from(target, feeders_of);
}

std::vector<Element *> downstream_of(const Element &source) {
    return reachable_from(source, receivers_of);
}

bool sends_packets(Element &element) {
    return is_any_of(element, {"InterfaceSender", "ToDevice", "ToDPDKDevice", "ToHost", "KernelTun",
                               "KernelTap"});
}

bool graph_sends_packets(const Element &any) {
    const std::vector<Element *> all = all_elements(any);
    return std::any_of(all.begin(), all.end(), [](Element *one) { return sends_packets(*one); });
}

bool has_header_elements(const Element &any) {
    const std::vector<Element *> all = all_elements(any);
    return !std::all_of(all.begin(), all.end(),
                        [](Element *one) { return leaves_headers_alone(*one); });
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
