#ifndef WEIR_MISSEDPACKETS_HH
#define WEIR_MISSEDPACKETS_HH
// The packets that a graph has lost before they reached a chain.
#include <click/handlercall.hh>
#include <click/router.hh>
#include "../base/support.hh"
#include "base/text_file.hh"
#include "output/metrics/metrics.hh"
CLICK_DECLS

namespace weir::host {

/// 0 if the element does not know, as FastClick's FromDevice may not.
inline uint64_t number_from(Element *element, const char *handler) {
    return number_in<uint64_t>(to_std(HandlerCall::call_read(element, handler))).value_or(0);
}

/// By reason: `kernel`, `nic` or `duplicate`. It may pause the engines.
inline output::Metrics::ByLabel missed_packets(const Element &any) {
    static constexpr struct {
        std::string_view element;
        const char *handler;
        const char *reason;
    } losses[] = {{"FromCapture", "drops", "kernel"},
                  {"FromInterface", "drops", "kernel"},
                  {"FromDevice", "kernel_drops", "kernel"},
                  {"FromDPDKDevice", "hw_dropped", "nic"},
                  {"RemoveDuplicates", "count", "duplicate"}};
    output::Metrics::ByLabel missed = output::Metrics().missed;
    for (int i = 0; i < any.router()->nelements(); ++i)
        for (const auto &loss : losses)
            if (Element *element = any.router()->element(i); loss.element == element->class_name())
                missed[loss.reason] += number_from(element, loss.handler);
    return missed;
}

} // namespace weir::host

CLICK_ENDDECLS
#endif
