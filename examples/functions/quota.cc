// Alerts once when a server has sent more than LIMIT bytes in one connection.
#include <weir/function.hh>

#ifndef LIMIT
#define LIMIT 1000000
#endif

struct Usage {
    uint64_t bytes = 0;
    bool alerted = false;

    void carry(weir::Handover &handover) {
        handover.keep("bytes", bytes);
        handover.keep("alerted", alerted);
    }
};

struct Quota : weir::Monitor<Usage> {
    using Monitor::Monitor;
    static constexpr weir::EventSet events = weir::EventKind::data;

    void on(const weir::Event &event, Usage &flow, weir::Control &control) override {
        if (event.direction == weir::to_client)
            flow.bytes += event.chunk.bytes.size;
        if (flow.bytes <= LIMIT || std::exchange(flow.alerted, true))
            return;
        weir::Event alert = event;
        alert.signature = &signature;
        alert.match_end = event.chunk.offset + event.chunk.bytes.size;
        control.raise(alert);
    }

    void describe(uint32_t slot, weir::Fields &fields) const override {
        if (const Usage *flow = contexts().find(slot))
            fields.number("bytes", flow->bytes);
    }

    weir::Signature signature{1, 9000001, 1, 3, "Download over quota", "policy"};
};

WEIR_FUNCTION(Quota);
