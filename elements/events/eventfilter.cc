#include <click/config.h>
#include "eventfilter.hh"
#include "../base/chainhead.hh"
#include "../base/eventdispatcher.hh"
CLICK_DECLS

namespace {

/// Thrown to leave the parser after an error that has already been printed.
struct Reported {};

} // namespace

int EventFilter::configure(Vector<String> &conf, ErrorHandler *errh) {
    Args args(conf, this, errh);
    return read_event(args).read_mp("EXPRESSION", _text).complete();
}

int EventFilter::initialize(ErrorHandler *errh) {
    if (EventElement::initialize(errh) < 0)
        return -1;
    return compile(_text, errh);
}

/// Changes nothing if the expression is bad.
int EventFilter::compile(const String &text, ErrorHandler *errh) {
    std::vector<const EventElement *> peers;
    weir::detect::expression::Environment environment;
    environment.tracks_tcp = dispatcher()->chain_options().tcp.has_value();
    if (!parent())
        environment.kind = root_kind();
    environment.peer = [&](const std::string &name) {
        const EventElement *peer = find_peer(weir::host::to_click(name), errh);
        if (!peer)
            throw Reported();
        if (!peer->is_enabled() && node() != weir::Plan::none)
            throw std::runtime_error("'" + name + "' is switched off");
        peers.push_back(peer);
        return weir::detect::expression::Environment::Peer{peers.size() - 1, peer->fields(),
                                                           peer->schema()};
    };
    try {
        return weir::host::guarded(errh, [&] {
            _expression = std::make_shared<const weir::detect::Expression>(weir::host::to_std(text),
                                                                           environment);
            _peers = peers;
            _text = text;
        });
    } catch (const Reported &) {
        return -1;
    }
}

void EventFilter::add_handlers() {
    weir::host::add_counter(*this, "count", _count);
    weir::host::add_report<&EventFilter::expression>(*this, "expression");
    add_write_handler("expression", [](const String &text, Element *element, void *,
                                       ErrorHandler *errh) {
        auto &self = *static_cast<EventFilter *>(element);
        int result = 0;
        weir::host::with_engines_still([&] {
            result = self.compile(weir::host::to_click(weir::host::setting_in(text)), errh);
            if (result == 0)
                result = weir::host::guarded(errh, [&] { self.dispatcher()->head().revise(self); });
        });
        return result;
    });
}

void EventFilter::declare(weir::Subscription &subscription) const {
    subscription.guard = _expression->guard();
    subscription.stateless = true;
}

std::unique_ptr<weir::Subscriber> EventFilter::make_subscriber(const weir::Options &) {
    std::vector<weir::NodeId> peers;
    peers.reserve(_peers.size());
    for (const EventElement *peer : _peers)
        peers.push_back(peer->node());
    return weir::subscriber_of([expression = _expression, peers, &count = _count.add()](
                                   const weir::Event &event, weir::Control &control) {
        // A nested stream's `close` and `end` always pass, whichever of its chunks were filtered
        // out.
        if (event.streamed && event.kind != weir::EventKind::data)
            return control.raise_stream(0, event);
        if (!expression->holds({event, control, peers}))
            return;
        // A piece of a body comes twice if both a reader and an action are below the filter.
        count += !event.streamed || !control.wanted(0);
        if (event.streamed)
            control.raise_stream(0, event);
        else
            control.raise(event);
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(EventFilter)
