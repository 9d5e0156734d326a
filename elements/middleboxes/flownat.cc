#include <click/config.h>
#include "flownat.hh"
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;
using middlebox::NatCounters;

int FlowNAT::configure(Vector<String> &conf, ErrorHandler *errh) {
    String networks;
    String gateway;
    String public_address;
    String ports = "1024-65535";
    Args args(conf, this, errh);
    if (read_event(args)
            .read_mp("NETWORKS", networks)
            .read_mp("GATEWAY", gateway)
            .read_mp("PUBLIC", public_address)
            .read("PORTS", ports)
            .complete() < 0)
        return -1;
    using weir::host::to_std;
    return weir::host::guarded(errh, [&] {
        _shared->settings = middlebox::parse_nat_options(to_std(networks), to_std(gateway),
                                                         to_std(public_address), to_std(ports));
    });
}

std::unique_ptr<weir::Subscriber> FlowNAT::make_subscriber(const weir::Options &options) {
    return std::make_unique<middlebox::Translator>(*_shared, options, _counters.add());
}

std::function<void()> FlowNAT::inherit(EventElement &old) {
    const auto exchange = inherit_members(old, &FlowNAT::_shared, &FlowNAT::_counters);
    if (!exchange)
        return {};
    // The MTUs were set by this graph's NATGateway, and so stay with this graph.
    return [this, exchange, own = _shared] {
        exchange();
        for (size_t side = 0; side < mtus().size(); ++side)
            mtus()[side].imitate(own->mtus[side]);
    };
}

std::string FlowNAT::mappings() const {
    return std::to_string(_shared->table ? _shared->table->mappings() : 0);
}

std::string FlowNAT::sessions() const {
    return std::to_string(_shared->table ? _shared->table->sessions() : 0);
}

void FlowNAT::add_handlers() {
    using weir::host::add_counter;
    add_counter<&NatCounters::outbound>(*this, "outbound", _counters);
    add_counter<&NatCounters::inbound>(*this, "inbound", _counters);
    add_counter<&NatCounters::unsolicited>(*this, "unsolicited", _counters);
    add_counter<&NatCounters::exhausted>(*this, "exhausted", _counters);
    add_counter<&NatCounters::expired>(*this, "expired", _counters);
    add_counter<&NatCounters::untranslatable>(*this, "untranslatable", _counters);
    add_counter<&NatCounters::too_big>(*this, "too_big", _counters);
    weir::host::add_report<&FlowNAT::mappings>(*this, "mappings");
    weir::host::add_report<&FlowNAT::sessions>(*this, "sessions");
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(FlowNAT)
