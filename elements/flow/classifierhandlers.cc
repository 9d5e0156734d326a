// The read and write handlers of a FlowClassifier.
#include <click/config.h>
#include <click/args.hh>
#include <fmt/format.h>
#include "../base/support.hh"
#include "flowclassifier.hh"
#include "timeouts.hh"
CLICK_DECLS

using weir::host::SpanArg;
using weir::host::Timeout;

void FlowClassifier::add_timeout_handlers() {
    const ReadHandlerCallback read = [](Element *element, void *thunk) {
        auto &self = *static_cast<FlowClassifier *>(element);
        const weir::Time span = self.engine_options(0, self._threads.all().size()).flows.*
                                static_cast<const Timeout *>(thunk)->member;
        return weir::host::to_click(fmt::format("{}", static_cast<double>(span) / weir::second));
    };
    const WriteHandlerCallback write = [](const String &text, Element *element, void *thunk,
                                          ErrorHandler *errh) {
        auto &self = *static_cast<FlowClassifier *>(element);
        const auto member = static_cast<const Timeout *>(thunk)->member;
        weir::Time span = 0;
        if (!SpanArg::parse(cp_uncomment(text), span, ArgContext(element, errh)))
            return -EINVAL;
        return weir::host::guarded(errh, [&] {
            weir::host::with_engines_still([&] {
                self._options.flows.*member = span;
                self._has_inspected_timeout |= member == &weir::FlowOptions::inspected_timeout;
                self.revise(self);
            });
        });
    };
    for (const Timeout &timeout : weir::host::timeouts) {
        add_read_handler(String(timeout.handler), read, &timeout);
        add_write_handler(String(timeout.handler), write, &timeout);
    }
}

void FlowClassifier::add_handlers() {
    add_timeout_handlers();
    using weir::Counters;
    add_engine_counter("packets", offsetof(Counters, packets));
    add_engine_counter("flows", offsetof(Counters, flows));
    add_engine_counter("active", offsetof(Counters, active));
    add_engine_counter("orphans", offsetof(Counters, orphans));
    add_engine_counter("fragments", offsetof(Counters, fragments));
    add_engine_counter("dropped", offsetof(Counters, dropped));
    add_engine_counter("evicted", offsetof(Counters, evicted));
    add_engine_counter("sent", offsetof(Counters, sent));
    add_engine_counter("forests", offsetof(Counters, forests));
    for (size_t i = 1; i < weir::anomaly_count; ++i)
        add_engine_counter(weir::host::to_click(name_of(static_cast<weir::Anomaly>(i))),
                           offsetof(Counters, anomalies) + i * sizeof(uint64_t));
    add_read_handler("reloads", [](Element *element, void *) {
        return String(static_cast<FlowClassifier *>(element)->_reloader.reloads());
    });
    add_read_handler("reload_failures", [](Element *element, void *) {
        return String(static_cast<FlowClassifier *>(element)->_reloader.failures());
    });
    add_write_handler("reload", [](const String &, Element *element, void *, ErrorHandler *) {
        static_cast<FlowClassifier *>(element)->_reloader.request();
        return 0;
    });
    add_write_handler("flush", [](const String &, Element *element, void *, ErrorHandler *) {
        static_cast<FlowClassifier *>(element)->flush(weir::EndReason::shutdown);
        return 0;
    });
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirClassifierHandlers)
