#include <click/config.h>
#include "parserelement.hh"
#include "proto/protocol_filter.hh"
CLICK_DECLS

using weir::ParserCounters;
using weir::host::add_counter;

Args &ParserElement::read_parser(Args &args) {
    return read_event(args).read("MEMORY", weir::host::SizeArg(), _settings.memory);
}

std::vector<const weir::Protocol *> ParserElement::protocols() const {
    if (_protocol)
        return {_protocol};
    std::vector<const weir::Protocol *> all;
    for (const weir::Protocol *protocol : weir::protocols())
        if (!protocol->events.empty())
            all.push_back(protocol);
    return all;
}

int ParserElement::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    const bool names_datagrams = builtin_source() == weir::EventKind::packet ||
                                 builtin_source() == weir::EventKind::datagram;
    if (names_datagrams && (!_protocol || _protocol->reads_datagrams))
        return 0;
    return read_any_stream(errh);
}

void ParserElement::add_handlers() {
    add_counter<&ParserCounters::messages>(*this, "count", _counters);
    add_counter<&ParserCounters::flows>(*this, "flows", _counters);
    add_counter<&ParserCounters::malformed>(*this, "malformed", _counters);
    add_counter<&ParserCounters::resumed>(*this, "resumed", _counters);
    add_counter<&ParserCounters::evictions>(*this, "evictions", _counters);
}

std::unique_ptr<weir::Subscriber> ParserElement::make_subscriber(const weir::Options &) {
    if (_protocol)
        return std::make_unique<weir::ProtocolFilter>(*_protocol, _counters.add());
    return std::make_unique<weir::AnyProtocolFilter>(protocols(), _counters.add());
}

weir::NodeId ParserElement::join(weir::Plan &plan, weir::NodeId parent) {
    weir::LayerRequest request{protocols(), _settings};
    if (!_protocol && _settings == weir::ParserSettings())
        request.settings.reset();
    return weir::add_layer_client(plan, parent, subscription(), request);
}

void ParserElement::declare(weir::Subscription &subscription) const {
    subscription.stateless = true; // the application layer keeps the state
    subscription.acts = true;      // it labels flows, and a log may want its fields
}

std::vector<std::string> ParserElement::branches() const {
    if (_protocol)
        return _protocol->event_names();
    std::vector<std::string> names;
    for (const weir::Protocol *protocol : protocols())
        names.emplace_back(protocol->name);
    return names;
}

std::vector<std::string> ParserElement::fields() const {
    return _protocol ? _protocol->field_names() : std::vector<std::string>();
}

bool ParserElement::has_stream(uint32_t branch) const {
    return _protocol && branch < _protocol->events.size() &&
           _protocol->events[branch].kind != weir::EventSpec::message;
}

std::optional<uint32_t> ParserElement::logged_branch() const {
    static_assert(weir::Schema::every_event == weir::Subscription::every_branch);
    return _protocol ? _protocol->logged_event : weir::Schema::every_event;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirParserElement)
