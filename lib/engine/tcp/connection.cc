#include "engine/tcp/connection.hh"

#include "engine/tcp/state_machine.hh"

namespace weir::engine {
namespace {

using namespace tcp_flag;

bool is_within(int64_t distance, int64_t limit) {
    return distance >= 0 && distance < limit;
}

bool acks_fin(const Segment &segment, const TcpEnd &end) {
    return end.fin_seen && segment.has(ack) && segment.ack == end.highest + 1;
}

/// Whether `start` is a little before a start that was only guessed.
bool precedes_guess(Seq start, const TcpEnd &end) {
    return end.anchored && !end.certain && is_within(end.next - start, slack);
}

/// Moves the start of a stream, if nothing depends on it yet. Returns whether it did.
bool place_start(TcpEnd &end, Seq start, bool certain) {
    if (is_empty(end))
        end.highest = start;
    else if (!precedes_guess(start, end))
        return false;
    end.next = start;
    end.anchored = true;
    end.certain = certain;
    end.ack_seen = end.ack_seen && is_near(end.acked, start);
    return true;
}

/// Like `place_start`, for a start that the handshake shows.
void place_known_start(TcpEnd &end, Seq start, bool certain) {
    end.saw_start = place_start(end, start, certain) || end.saw_start;
}

} // namespace

Fit Connection::fit(const Segment &segment) const {
    if (segment.has(rst))
        return Fit::belongs;
    if (segment.has(syn))
        return fit_of_syn(segment);
    if (!is_other_connection(segment))
        return Fit::belongs;
    return _flow.phase == Phase::closed && segment.length != 0 ? Fit::supersedes
                                                               : Fit::reuse_candidate;
}

Fit Connection::fit_of_syn(const Segment &segment) const {
    const bool used = !is_empty(_sender) || !is_empty(_receiver);
    // A SYN-ACK that came first, and accepted Fast Open data, put the start inside this segment.
    const Seq start = _sender.anchored ? start_of(_sender) : _sender.acked;
    const int64_t inside = start - segment.first;
    const bool same_start =
        (_sender.anchored || _sender.ack_seen) && inside >= 0 && inside <= segment.length;

    if (same_start || precedes_guess(segment.first, _sender)) {
        const bool repeated = (_sender.flags & syn) && !segment.has(ack);
        return repeated && used && _flow.phase == Phase::closed ? Fit::supersedes : Fit::belongs;
    }
    if (_flow.phase == Phase::fresh &&
        ((segment.has(ack) && is_empty(_sender)) || !_sender.anchored))
        return Fit::belongs;
    // A SYN-ACK captured after the client's next packets.
    if (segment.has(ack) && !_sender.anchored &&
        std::abs(segment.ack - start_of(_receiver)) < slack)
        return Fit::belongs;
    // Its receiver may have ignored a RST, but two FINs leave no doubt.
    const bool over =
        _flow.phase == Phase::closed && (!used || (_sender.fin_seen && _receiver.fin_seen));
    return _sender.flags != 0 && _receiver.flags != 0 && !over ? Fit::reuse_candidate
                                                               : Fit::supersedes;
}

bool Connection::is_other_connection(const Segment &segment) const {
    // What comes back to a SYN acknowledges it, unless it is left over from an earlier connection.
    if (_receiver.state == TcpState::syn_sent && !_sender.anchored)
        return !segment.has(ack) || !is_within(segment.ack - start_of(_receiver), slack);
    if (!_sender.certain && !_sender.fin_seen)
        return false;
    if (_sender.fin_acked && _flow.phase == Phase::closed && segment.length != 0 &&
        segment.first - _sender.highest > 1)
        return true;
    // In a midstream connection, a segment that the receiver has not acknowledged belongs here,
    // however far it lies before the first bytes seen.
    if (!_sender.saw_start && _sender.ack_seen &&
        is_within(segment.first - _sender.acked, _sender.next - _sender.acked))
        return false;
    const int64_t ahead = segment.first - _sender.next;
    if (std::abs(ahead) > max_window || static_cast<int64_t>(_sender.offset) + ahead < -slack)
        return true;
    if (is_near(segment.first, _sender.highest) || ahead <= 0)
        return false;
    // The number of a stream's first segment may be corrupt too, if nothing has confirmed it.
    if (!_sender.saw_start && !_sender.ack_seen && _sender.length() <= UINT16_MAX)
        return true;
    return segment.has(ack) && _receiver.certain && !is_near(segment.ack, _receiver.highest);
}

bool Connection::would_honour(const Segment &reset) const {
    constexpr int64_t unscaled_window = 1 << 16;
    // A RST that answers a segment takes its number from that segment's ACK.
    const Seq oldest = _sender.ack_seen ? _sender.acked : _sender.next;
    const bool in_flight = reset.first - oldest >= 0 && reset.first - _sender.highest <= 0;
    return !_sender.certain || in_flight ||
           std::abs(reset.first - _sender.highest) < unscaled_window;
}

void Connection::locate_streams(const Segment &segment) {
    if (segment.has(syn)) {
        // A server that has forgotten its first SYN-ACK answers a resent SYN with another number.
        if (segment.has(ack) && _sender.state == TcpState::syn_received && _sender.anchored &&
            is_empty(_sender) && segment.first != _sender.next)
            _sender.several_starts = true;
        place_known_start(_sender, segment.first, !_sender.several_starts || segment.length != 0);
        // With several SYNs, the SYN-ACK says which one counts.
        if (segment.has(ack)) {
            place_known_start(_receiver, segment.ack, true);
            _receiver.several_starts = false;
        }
    } else if (!_sender.anchored) {
        place_start(_sender, segment.first, segment.length != 0);
    } else if (segment.length != 0 || segment.has(fin)) {
        // The start was taken from a bare ACK. That may have been a keep-alive, which is one short.
        const int64_t ahead = segment.first - _sender.next;
        if (ahead <= 1 || ahead > slack)
            place_start(_sender, segment.first, false);
        _sender.certain = segment.length != 0;
    }
}

/// New data from an end shows that its RST, or its FIN that nobody acknowledged, was false.
void Connection::reopen() {
    _sender.fin_seen = false;
    _sender.state = _receiver.fin_seen ? TcpState::close_wait : TcpState::established;
    _receiver.state = _receiver.fin_seen ? TcpState::fin_wait_1 : TcpState::established;
}

void Connection::extend_stream(const Segment &segment) {
    const int64_t beyond = segment.end() - _sender.highest;
    const bool has_more = segment.length != 0 && beyond > 0;
    if (_sender.fin_seen) {
        const bool maybe_keep_alive = beyond == 1 && !_sender.ack_seen;
        if (_sender.fin_acked || _sender.finished || !has_more || maybe_keep_alive)
            return;
        reopen();
    } else if (has_more && _sender.state == TcpState::closed && (_sender.flags & rst) &&
               !(_receiver.flags & rst) && !segment.has(syn)) {
        reopen();
    }
    if (beyond > 0 && (segment.length != 0 || segment.has(fin)))
        _sender.highest = segment.end();
    if (segment.has(fin) && !segment.has(syn))
        _sender.fin_seen = _sender.highest == segment.end();
}

void Connection::number_sender(const Segment &segment, bool awaits_syn_ack) {
    if (segment.has(syn) || !_sender.certain)
        locate_streams(segment);
    // The capture missed the SYN-ACK, but this acknowledges it.
    if (awaits_syn_ack && !_receiver.anchored && segment.has(ack))
        place_known_start(_receiver, segment.ack, false);
    // Of several SYN-ACKs, the client's ACK says which one counts.
    if (_receiver.several_starts && segment.has(ack) && !segment.has(syn)) {
        _receiver.several_starts = false;
        if (is_empty(_receiver))
            place_known_start(_receiver, segment.ack, true);
    }
    extend_stream(segment);
}

void Connection::update_numbers(const Segment &segment) {
    _sender.flags |= segment.flags;
    number_sender(segment, (_sender.flags & syn) != 0);
    if (segment.has(ack))
        acknowledge(_receiver, segment.ack);
    if (acks_fin(segment, _receiver))
        _receiver.fin_acked = true;
}

bool Connection::update_sender(const Segment &segment) {
    const TcpState before = _sender.state;
    _sender.flags |= segment.flags;
    if (segment.has(rst)) {
        _resets = would_honour(segment);
        if (_resets)
            _sender.state = after(before, TcpStep::reset);
        return _sender.state != before;
    }

    number_sender(segment, before == TcpState::syn_sent);

    TcpState state = _sender.state;
    if (segment.has(syn)) {
        state = after(state, segment.has(ack) ? TcpStep::sent_syn_ack : TcpStep::sent_syn);
    } else {
        state = after(state, TcpStep::sent_other);
        // Whatever the capture missed, acknowledging a FIN shows that it arrived.
        if (acks_fin(segment, _receiver))
            state = after(state, TcpStep::got_fin);
        if (segment.has(fin) && _sender.fin_seen) {
            if (!_receiver.fin_acked && !acks_fin(segment, _receiver))
                state = after(state, TcpStep::sent_crossing_fin);
            state = after(state, TcpStep::sent_fin);
        }
    }
    _sender.state = state;
    return state != before;
}

bool Connection::update_receiver(const Segment &segment) {
    const TcpState before = _receiver.state;
    TcpState state = before;
    if (segment.has(rst)) {
        if (_resets)
            state = after(state, TcpStep::reset);
    } else {
        if (segment.has(ack))
            acknowledge(_receiver, segment.ack);
        if (!segment.has(syn))
            state = after(state, TcpStep::got_other);
        else if (_sender.state <= TcpState::established)
            state = after(state, segment.has(ack) ? TcpStep::got_syn_ack : TcpStep::got_syn);
        if (acks_fin(segment, _receiver)) {
            _receiver.fin_acked = true;
            state = after(state, TcpStep::got_fin_ack);
        }
        if (segment.has(fin) && _sender.fin_seen && segment.first - _sender.next <= 0)
            state = after(state, TcpStep::got_fin);
    }
    _receiver.state = state;
    update_phase();
    return state != before;
}

void Connection::update_phase() {
    const auto [least, most] = std::minmax(_sender.state, _receiver.state);
    if (most == TcpState::closed || (_sender.fin_seen && _receiver.fin_seen))
        _flow.phase = Phase::closed;
    else
        _flow.phase = least < TcpState::established ? Phase::fresh : Phase::established;
}

bool confirms(const Segment &candidate, const Segment &later, bool same_sender) {
    if (same_sender)
        return !later.has(syn) && later.length != 0 &&
               std::abs(later.first - candidate.end()) < slack &&
               (later.first != candidate.first || candidate.has(syn));
    // A RST fits any connection, so only the exact number shows that it refuses this SYN.
    if (later.has(rst))
        return later.has(ack) && candidate.has(syn) && later.ack == candidate.first;
    return later.has(ack) && is_within(later.ack - candidate.first, slack) &&
           (later.ack != candidate.first || candidate.has(syn));
}

bool accepts_new_connection(const Segment &opening, const Segment &answer, const TcpEnd &opener,
                            const TcpEnd &answerer) {
    if (opening.has(ack) || !opening.has(syn) ||
        (answer.flags & (syn | ack | rst)) != (syn | ack) || answer.ack != opening.first)
        return false;
    // After Fast Open, the old connection's own SYN-ACK can be made to look like the answer.
    const bool acks_old_bytes =
        opener.anchored && is_within(answer.ack - start_of(opener), opener.length() + 1);
    return !acks_old_bytes || (answerer.saw_start && answer.first != start_of(answerer));
}

} // namespace weir::engine
