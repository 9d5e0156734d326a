#include <click/config.h>
#include "snortevents.hh"
#include "../base/support.hh"
#include "fromsnort.hh"
#include "tosnort.hh"
CLICK_DECLS

using weir::io::snort::Verdict;

/// What Snort has said of each flow.
class SnortEvents::Tallies final : public weir::Subscriber {
  public:
    struct Tally {
        uint64_t alerts;
        uint64_t blocked;
        Verdict verdict;
    };

    explicit Tallies(uint32_t capacity) : _flows(capacity) {}

    /// Null outside any flow, and once the flow is gone.
    Tally *of(const weir::Engine &engine, const weir::LateEvent &event) {
        return event.flow && engine.find(*event.flow) ? &_flows[slot_of(*event.flow)] : nullptr;
    }

    void handle(const weir::Event &, weir::Control &) override {}
    void forget(uint32_t slot) override {
        if (const Tally &tally = _flows[slot];
            tally.alerts != 0 || tally.blocked != 0 || tally.verdict != Verdict::pass)
            _flows[slot] = {};
    }
    void describe(uint32_t slot, weir::Fields &fields) const override {
        static constexpr const char *names[] = {"pass", "block", "replace", "whitelist",
                                                "blacklist"};
        fields.number("alerts", _flows[slot].alerts);
        fields.number("blocked", _flows[slot].blocked);
        fields.text("verdict", names[static_cast<size_t>(_flows[slot].verdict)]);
    }

  private:
    weir::PerFlow<Tally> _flows;
};

int SnortEvents::configure(Vector<String> &conf, ErrorHandler *errh) {
    Element *source = conf.empty() ? nullptr : router()->find(conf[0], this);
    if (!source || !source->cast("EventDispatcher"))
        return errh->error("the first argument must name an EventDispatcher, without an event");
    // Under `end` it costs nothing for each packet, and stays subscribed to an ignored flow.
    conf[0] += ".end";
    Args args(conf, this, errh);
    return read_event(args).read_mp("TOSNORT", ToSnortArg(), _inlet).complete();
}

const EventElement *SnortEvents::alert_subscriber() {
    for (EventElement *element : weir::host::elements_of<EventElement>(*this, "EventElement"))
        if (element->parent() == this && element->subscription().branch == alert_branch)
            return element;
    return nullptr;
}

void SnortEvents::add_handlers() {
    weir::host::add_counter(*this, "alerts", _alerts);
    weir::host::add_counter(*this, "verdicts", _verdicts);
}

void SnortEvents::declare(weir::Subscription &subscription) const {
    subscription.keeps_state = true;
}

std::unique_ptr<weir::Subscriber> SnortEvents::make_subscriber(const weir::Options &options) {
    auto tallies = std::make_unique<Tallies>(options.flows.capacity);
    _tallies = tallies.get();
    return tallies;
}

std::function<void()> SnortEvents::reload() {
    return [this] { _inlet->request_reload(); };
}

std::function<void()> SnortEvents::inherit(EventElement &old) {
    return inherit_members(old, &SnortEvents::_tallies, &SnortEvents::_alerts,
                           &SnortEvents::_verdicts);
}

bool SnortEvents::raise_alert(weir::Engine &engine, weir::LateEvent event) {
    ++_alerts;
    if (Tallies::Tally *tally = _tallies->of(engine, event))
        ++tally->alerts;
    event.filter = node();
    event.branch = alert_branch;
    return engine.raise(event);
}

bool SnortEvents::raise_verdict(weir::Engine &engine, weir::LateEvent event, Verdict verdict) {
    Tallies::Tally *tally = _tallies->of(engine, event);
    if (verdict != Verdict::pass) {
        ++_verdicts;
        if (tally)
            tally->verdict = verdict;
        event.filter = node();
        event.branch = verdict_branch;
        event.dropped = engine.raise(event);
    }
    if (tally)
        tally->blocked += event.dropped;
    return event.dropped;
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SnortEvents)
