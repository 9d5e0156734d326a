// What the filters of the three parsers share.
#pragma once

#include <deque>
#include <utility>

#include "proto/limits.hh"
#include "base/shelf.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::proto {

/// Objects that must last until the filter's next call, and are then used again.
template <typename T>
class Loans {
  public:
    /// As its last user left it.
    T &next() {
        if (_lent == _objects.size())
            _objects.emplace_back();
        return _objects[_lent++];
    }
    void recall() {
        constexpr size_t most_kept = 64;
        if (_lent > most_kept)
            _objects.resize(most_kept);
        _lent = 0;
    }

  private:
    std::deque<T> _objects;
    size_t _lent = 0;
};

/// `Summary` is what is remembered of a flow of this protocol. It has `clear` and `footprint`.
template <typename Parser, typename State, typename Handler, typename Summary>
class ParserFilter : public Subscriber, protected Handler {
  public:
    void forget(uint32_t slot) override {
        _parser.release(_flows[slot].state);
        _summaries.give_back(_flows[slot].summary);
    }
    SlotArray hot_state() const override { return _flows.array(); }

  protected:
    /// The parser and the summaries get half of the memory each.
    ParserFilter(uint32_t capacity, const ParserLimits &limits, ParserCounters &counters)
        : _parser(halved(limits), counters), _flows(capacity),
          _summaries(limits.memory / 2, counters.evictions) {}

    /// Starts a call.
    State &enter(const Event &event, Control &control) {
        _event = &event;
        _control = &control;
        return _flows[event.slot].state;
    }
    /// Ends it. The latest protocol to be recognised in a flow gives it its label.
    void leave(std::string_view newly_recognised, bool finished) {
        if (!newly_recognised.empty())
            _control->set_app_proto(newly_recognised);
        if (std::exchange(_summary_changed, false))
            _summaries.keep(_flows[_event->slot].summary);
        if (finished)
            _control->unsubscribe(_control->self());
    }

    /// Null if there is none, or it was evicted.
    Summary *find_summary(uint32_t slot) const { return _summaries.find(_flows[slot].summary); }
    /// The current flow's, for changing.
    Summary &summary() {
        _summary_changed = true;
        if (Summary *known = find_summary(_event->slot))
            return *known;
        Ticket &ticket = _flows[_event->slot].summary;
        if (ticket)
            on_anomaly(Anomaly::state_evicted);
        Summary &fresh = _summaries.take(ticket);
        fresh.clear();
        return fresh;
    }

    bool wanted(uint32_t branch) const { return _control->wanted(branch); }
    void raise(uint32_t branch, const Detail &detail, const Chunk *chunk = nullptr) {
        Event raised = *_event;
        raised.detail = &detail;
        if (chunk)
            raised.chunk = *chunk;
        _control->raise_on(branch, raised);
    }
    void on_anomaly(Anomaly anomaly) final { _control->report(anomaly); }
    /// Reports bytes that could not be read. If they `are_inspected`, an inline chain blocks them.
    void report(Anomaly anomaly, bool are_inspected) {
        if (are_inspected)
            _control->report_uninspected(anomaly);
        else
            _control->report(anomaly);
    }

    Parser &parser() { return _parser; }

  private:
    static ParserLimits halved(ParserLimits limits) {
        limits.memory /= 2;
        return limits;
    }

    struct Entry {
        State state;
        Ticket summary;
    };

    Parser _parser;
    PerFlow<Entry> _flows;
    Shelf<Summary> _summaries;
    const Event *_event = nullptr;
    Control *_control = nullptr;
    bool _summary_changed = false;
};

} // namespace weir::proto
