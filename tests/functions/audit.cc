// Sums up all that it sees of a flow. Each VERSION lays its context out in another way.
#include <weir/function.hh>

#ifndef VERSION
#define VERSION 1
#endif

enum class Stage : uint8_t { unseen, started };

struct Ledger {
#if VERSION == 1
    uint32_t packets = 0;
    std::string text;
    uint64_t wide = 300;
    int64_t retyped = 1;
#else
    std::string text;
    uint64_t packets = 0;
    uint8_t wide = 7;
    std::string retyped = "default";
#endif
    Stage stage = Stage::unseen;
    double halves = 0;

    void carry(weir::Handover &handover) {
        if (VERSION != 1)
            handover.keep("text", text);
        handover.keep("packets", packets);
        handover.keep("wide", wide);
        handover.keep("retyped", retyped);
        handover.keep("stage", stage);
        handover.keep("halves", halves);
        if (VERSION == 1)
            handover.keep("text", text);
    }
};

// Both hosts have a class of this name.
struct EventFilter : weir::Monitor<Ledger> {
    using Monitor::Monitor;
    static constexpr weir::EventSet events =
        weir::EventSet(weir::EventKind::packet, weir::Hook::sender) | weir::EventKind::start |
        weir::EventKind::data;
    // g++ asks the loader for one of these in the whole process.
    static inline int version = VERSION;

    void on(const weir::Event &event, Ledger &flow, weir::Control &) override {
        if (event.kind == weir::EventKind::start) {
            flow.stage = Stage::started;
            ++flows;
        } else if (event.kind == weir::EventKind::packet) {
            ++flow.packets;
            flow.halves += 0.5;
        } else if (event.direction == weir::to_server) {
            flow.text += event.chunk.bytes.text();
        }
    }
    void carry(weir::Handover &handover) { handover.keep("flows", flows); }

    void describe(uint32_t slot, weir::Fields &fields) const override {
        fields.number("version", version);
        fields.number("flows", flows);
        if (const Ledger *flow = contexts().find(slot)) {
            fields.number("packets", flow->packets);
            fields.text("text", flow->text);
            fields.number("wide", flow->wide);
            fields.flag("started", flow->stage == Stage::started);
            fields.number("halves", static_cast<uint64_t>(flow->halves * 2));
#if VERSION != 1
            fields.text("retyped", flow->retyped);
#endif
        }
    }

    uint64_t flows = 0;
};

WEIR_FUNCTION(EventFilter);
