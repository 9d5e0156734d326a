#include <click/config.h>
#include "livesink.hh"
#include <algorithm>
#include <cstdio>
#include "../base/chainelement.hh"
#include "../base/support.hh"
#include "../base/topology.hh"
#include "output/sink/retrying_sink.hh"
CLICK_DECLS

namespace weir::host {
namespace {

/// Whether the graph neither sends packets nor has an inline chain.
bool is_passive(const Element &any) {
    if (graph_sends_packets(any))
        return false;
    const auto members = elements_of<ChainElement>(any, "ChainElement");
    return std::none_of(members.begin(), members.end(), [](ChainElement *member) {
        return member->chain_options().flows.forwarding;
    });
}

} // namespace

output::FaultHandler notifier_for(const Element &owner) {
    return [name = to_std(owner.name())](const std::string &message) {
        std::fprintf(stderr, "%s: %s\n", name.c_str(), message.c_str());
    };
}

std::unique_ptr<output::Sink> live_sink(const Element &owner,
                                        const output::Destination &destination,
                                        std::unique_ptr<output::Sink> sink) {
    if (sink->has_reader() && destination.is_same_as(output::Destination("-")) && is_passive(owner))
        return sink;
    return std::make_unique<output::RetryingSink>(std::move(sink), destination.name(),
                                                  notifier_for(owner));
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirLiveSink)
