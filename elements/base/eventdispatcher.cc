#include <click/config.h>
#include "eventdispatcher.hh"
#include "chainhead.hh"
#include "perengine.hh"
#include "engine/event/bpf_scope.hh"
CLICK_DECLS

int EventDispatcher::configure(Vector<String> &conf, ErrorHandler *errh) {
    String filter;
    if (Args(conf, this, errh)
            .read("SCOPE", filter)
            .read("TIMER", weir::host::SpanArg(), _scope.timer)
            .complete() < 0)
        return -1;
    if (_scope.timer != 0 && _scope.timer < weir::millisecond)
        return errh->error("TIMER must be at least 1ms");
    return weir::host::guarded(errh, [&] { compile(weir::host::to_std(filter)); });
}

void EventDispatcher::compile(const std::string &filter) {
    if (filter.empty()) {
        _scope.accepts = {};
    } else {
        _scope.accepts = [this, test = weir::BpfScope(filter)](const weir::Flow &flow,
                                                               const weir::Packet &first) {
            const bool accepted = test(flow, first);
            _accepted.own().flows += accepted;
            return accepted;
        };
    }
    _filter = filter;
}

void EventDispatcher::change_scope(const std::string &filter) {
    weir::host::with_engines_still([&] {
        compile(filter);
        head().revise(*this);
    });
}

int EventDispatcher::initialize(ErrorHandler *errh) {
    for (const int thread : weir::host::threads_of(*this))
        _accepted.add(thread, std::make_unique<Accepted>());
    return ChainElement::initialize(errh);
}

std::string EventDispatcher::accepted() const {
    return std::to_string(_scope.accepts ? _accepted.total(&Accepted::flows) : counters().flows);
}

void EventDispatcher::add_handlers() {
    weir::host::add_report<&EventDispatcher::accepted>(*this, "flows");
    weir::host::add_setting<&EventDispatcher::filter, &EventDispatcher::change_scope>(*this,
                                                                                      "scope");
}

const char *EventDispatcher::lacks(weir::EventKind kind) {
    using weir::EventKind;
    const std::optional<weir::TcpOptions> tcp = chain_options().tcp;
    if (kind == EventKind::data && !(tcp && tcp->reassemble))
        return "a TCPReassembler in its chain";
    if ((kind == EventKind::state || kind == EventKind::rexmit || kind == EventKind::close) && !tcp)
        return "a TCPTracker or a TCPReassembler in its chain";
    if (kind == EventKind::layer && !chain_options().stack)
        return "a LayerStack in its chain";
    if (kind == EventKind::timer && _scope.timer == 0)
        return "a TIMER on its dispatcher";
    return nullptr;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(EventDispatcher)
