// When the candidates of a message are evaluated.
#include "rules/stream_side.hh"

namespace weir::rules {
namespace {

/// Whether the content that is the rule's fast pattern reads this window.
bool seeks_in(const Rule &rule, const Window &window) {
    if (!rule.fast)
        return false;
    const Buffer buffer = rule.steps[rule.fast->step].buffer;
    return window.source() == Source::wire
               ? buffer == Buffer::raw
               : buffer == Buffer::file || buffer == Buffer::client_body;
}

} // namespace

void StreamInspector::Side::scan() {
    scan(_message->wire);
    scan(_message->decoded);
}

// A scan reports each literal once, so what will stay when the window moves on is scanned apart.
void StreamInspector::Side::scan(Window &window) {
    const View fresh = window.take_unscanned();
    if (fresh.bytes.empty())
        return;
    Inquiry &inquiry = _message->inquiry;
    const size_t leaving = window.next_begin() - std::min(window.next_begin(), fresh.at);
    View part = fresh;
    if (leaving != 0) {
        part.bytes = fresh.bytes.first(leaving + max_literal_size - 1);
        _detector.collect(inquiry, Buffer::raw, part, _occasion, _message->origin);
    }
    if (leaving < fresh.bytes.size) {
        part.bytes = fresh.bytes.after(leaving);
        part.at += leaving;
        _detector.collect(inquiry, Buffer::raw, part, _occasion, _message->origin, true);
    }
}

void StreamInspector::Side::scan_head() {
    Message &message = *_message;
    for (auto part = static_cast<size_t>(Buffer::uri); part < buffer_count; ++part)
        if (const auto buffer = static_cast<Buffer>(part); !_group.in(buffer).empty())
            _detector.collect(message.inquiry, buffer,
                              {message.head[buffer], 0, 0, Edge::closed, Source::head}, _occasion);
}

/// Makes candidates of the rules that need no fast pattern.
void StreamInspector::Side::enlist() {
    _message->waits = std::any_of(_group.passes.begin(), _group.passes.end(), [&](RuleId rule) {
        return _detector.admits(_detector.index()[rule], _occasion);
    });
    _detector.begin(_message->inquiry, _occasion);
}

void StreamInspector::Side::decide(const Horizon &horizon, Detector::Purpose purpose,
                                   bool urgent_only) {
    Message &message = *_message;
    if (!message.inquiry.active)
        return;
    const auto shown = [&](Views &views, uint64_t start) {
        message.show(views, start, horizon, !_state.http.foreign(_occasion.direction));
        return &views;
    };
    // Until a head is whole, rules read from the origin and may fire. So they go on reading from
    // there too, or else alerts would depend on whether the head came in one segment.
    const uint64_t start = message.head.present() ? message.head.begin() : message.origin;
    Readings readings{*shown(_owner._views, start)};
    if (message.origin != start)
        readings.turn = shown(_owner._turn_views, message.origin);
    if (message.earlier_origin != message.origin)
        readings.earlier = shown(_owner._earlier_views, message.earlier_origin);
    if (_detector.decide(message.inquiry, readings, purpose, _occasion, urgent_only))
        _occasion.control.set_timer(patience);
}

/// What precedes a head is first read alone, as if the message ended there.
void StreamInspector::Side::decide_stray_bytes(uint64_t end) {
    if (end <= std::max(_message->origin, _message->wire.begin()))
        return;
    scan();
    revive_candidates();
    decide({Edge::closed, Edge::closed, end});
}

// Each round starts over, so tiny segments would make the cost quadratic. A round waits until the
// bytes have paid for it, which changes when an alert comes but not whether.
void StreamInspector::Side::decide_so_far() {
    const Inquiry &inquiry = _message->inquiry;
    const bool is_paid = inquiry.credit >= 2 * inquiry.last_cost;
    // One scan of many segments reports each literal once, which matters where they abound.
    if (is_paid || !inquiry.active || _detector.is_inline())
        scan();
    if (!inquiry.active)
        return;
    // HTTP says where a message ends. Elsewhere this segment may be its last, and cannot wait.
    if (_detector.may_block(inquiry))
        decide({Edge::open, Edge::open},
               speaks_http() ? Detector::Purpose::certain : Detector::Purpose::blockers,
               _message->waits);
    else if (!_message->waits && is_paid && !bits_await_head())
        decide({Edge::open, Edge::open});
    else
        _occasion.control.set_timer(patience);
}

/// Matches in the parts of a head come first, so no flowbit is used while one may be arriving.
bool StreamInspector::Side::bits_await_head() const {
    return !_message->head.present() && !_state.http.foreign(_occasion.direction) && uses_bits();
}

bool StreamInspector::Side::uses_bits() const {
    const std::vector<Candidate> &candidates = _message->inquiry.candidates;
    return std::any_of(candidates.begin(), candidates.end(), [&](const Candidate &candidate) {
        return candidate.state == Candidate::State::pending &&
               !_detector.index()[candidate.rule].flowbits.empty();
    });
}

/// Drops all of a window, or all but its overlap, and the candidates that only those bytes gave.
void StreamInspector::Side::move_on(Window &window, size_t kept) {
    Inquiry &inquiry = _message->inquiry;
    std::vector<Candidate> &candidates = inquiry.candidates;
    size_t count = 0;
    for (Candidate &candidate : candidates) {
        const Rule &rule = _detector.index()[candidate.rule];
        if (candidate.state != Candidate::State::fired &&
            candidate.lead.source == window.source() && rule.fast) {
            const std::optional<uint64_t> next_lead = std::exchange(candidate.next_lead, {});
            if (kept == 0 || !next_lead)
                continue;
            candidate.lead.from = *next_lead;
            candidate.state = Candidate::State::pending;
            inquiry.active = true;
        } else if (candidate.state == Candidate::State::failed && seeks_in(rule, window)) {
            // Its literal was first met in the other window, but it failed on this one's bytes.
            candidate.state = Candidate::State::pending;
            inquiry.active = true;
        }
        candidates[count++] = candidate;
    }
    // A rule is a candidate once, so its literal may have gone unnoted in the other window.
    if (count != candidates.size())
        (window.source() == Source::wire ? _message->decoded : _message->wire).scan_again();
    candidates.resize(count);
    window.keep_last(kept);
    _detector.settle(inquiry);
}

/// Keeps those that a later turn may complete, and whose literal is in what the window has kept.
void StreamInspector::Side::carry_candidates() {
    const Window &wire = _message->wire;
    std::vector<Candidate> &candidates = _message->inquiry.candidates;
    const auto is_behind = [&](const Candidate &candidate) {
        return candidate.may_carry && candidate.lead.from < wire.begin();
    };
    for (Candidate &candidate : candidates) {
        candidate.may_carry &= candidate.lead.source == Source::wire;
        candidate.next_lead.reset();
    }
    // A lead is the first occurrence, and there may be later ones.
    if (std::any_of(candidates.begin(), candidates.end(), is_behind))
        _detector.collect(_message->inquiry, Buffer::raw, wire.view(0, Edge::open), _occasion, 0,
                          true);
    size_t count = 0;
    for (Candidate &candidate : candidates) {
        const std::optional<uint64_t> next_lead = std::exchange(candidate.next_lead, {});
        if (is_behind(candidate) && next_lead)
            candidate.lead.from = *next_lead;
        else if (is_behind(candidate) || !candidate.may_carry)
            continue;
        candidates[count++] = candidate;
    }
    candidates.resize(count);
}

/// A buffer has changed under the candidates, so those that had failed may match after all.
void StreamInspector::Side::revive_candidates() {
    for (Candidate &candidate : _message->inquiry.candidates)
        if (candidate.state == Candidate::State::failed) {
            candidate.state = Candidate::State::pending;
            _message->inquiry.active = true;
        }
}

} // namespace weir::rules
