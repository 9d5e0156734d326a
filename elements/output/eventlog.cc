#include <click/config.h>
#include "eventlog.hh"
#include "../base/support.hh"
#include "output/eve/eve_events.hh"
CLICK_DECLS

namespace {

/// Every kind of event except `datagram`, which would only repeat `packet`.
weir::EventSet every_event() {
    weir::EventSet events;
    for (size_t kind = 0; kind < weir::event_kind_count; ++kind)
        if (static_cast<weir::EventKind>(kind) != weir::EventKind::datagram)
            events |= static_cast<weir::EventKind>(kind);
    return events;
}

} // namespace

int EventLog::configure(Vector<String> &conf, ErrorHandler *errh) {
    // For a bare dispatcher, subscribe to its `start` event. `also_needs` adds the other events.
    Element *source = conf.empty() ? nullptr : router()->find(conf[0], this);
    if (source && source->cast("EventDispatcher")) {
        _dispatcher_name = conf[0];
        conf[0] += ".start";
    }
    String scope;
    Args args(conf, this, errh);
    if (read_log(args)
            .read("FLOW", BoundedIntArg(uint64_t{1}, UINT64_MAX), _choice.id)
            .read("SCOPE", scope)
            .complete() < 0)
        return -1;
    return weir::host::guarded(errh, [&] {
        if (!scope.empty())
            _choice.scope.emplace(weir::host::to_std(scope));
    });
}

weir::EventSet EventLog::also_needs() const {
    return _dispatcher_name.empty() ? _choice.also_needs() : every_event();
}

std::unique_ptr<weir::Subscriber> EventLog::make_subscriber(const weir::Options &options) {
    const bool logs_all = !_dispatcher_name.empty();
    auto writer = std::make_unique<weir::output::EveEventWriter>(
        log(options), weir::host::to_std(logs_all ? _dispatcher_name : event_name()), logs_all);
    if (_choice.is_every_flow())
        return writer;
    const weir::EventSet named = parent() ? weir::EventSet() : root_events();
    return std::make_unique<weir::output::ChosenFlows>(_choice, logs_all ? every_event() : named,
                                                       std::move(writer), options);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(EventLog)
