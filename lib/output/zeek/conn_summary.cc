#include "output/zeek/conn_summary.hh"

#include <utility>

namespace weir::output {
namespace {

constexpr char case_bit = 'a' ^ 'A';
constexpr uint8_t control_flags = tcp_flag::syn | tcp_flag::fin | tcp_flag::rst;
// A SYN or RST that is further than this from the stream says nothing about its size.
constexpr int64_t plausible_jump = 1 << 20;

bool is_power_of_ten(uint32_t count) {
    while (count >= 10 && count % 10 == 0)
        count /= 10;
    return count == 1;
}

} // namespace

void ConnSummary::End::start_at(Seq first) {
    reach = sent = first;
    span = acknowledged = 0;
}

void ConnSummary::End::extend_to(Seq seq) {
    if (const int64_t advance = seq - reach; advance > 0) {
        span += advance;
        reach = seq;
    }
}

void ConnSummary::End::acknowledge(Seq seq) {
    extend_to(seq);
    if (const uint64_t behind = reach - seq; behind < span)
        acknowledged = std::max(acknowledged, span - behind);
}

bool ConnSummary::End::first_use(char letter) {
    const uint32_t bit = 1U << (letter - 'A');
    return (std::exchange(letters, letters | bit) & bit) == 0;
}

void ConnSummary::add_packet(const Flow &flow, const Packet &packet, Time time) {
    const uint8_t from = packet.sender;
    End &end = _ends[from];
    if (_ends[0].packets + _ends[1].packets == 0)
        _first_sender = from;
    ++end.packets;
    end.ip_bytes += packet.ip_length;
    if (!_ends[0].is_done() || !_ends[1].is_done())
        _last_time = std::max(_last_time, time);
    if (packet.anomaly == Anomaly::bad_checksum)
        note_repeated(from, bad_checksum);

    if (flow.key.protocol == protocol::tcp)
        add_segment(from, from == flow.client, {packet.transport}, packet.payload_length);
    else if (flow.key.protocol == protocol::udp || flow.key.is_icmp())
        end.span += packet.payload_length;
    if (flow.key.protocol == protocol::udp)
        note_once(from, 'D');
}

void ConnSummary::add_gap(const Flow &flow, Direction direction, uint64_t length) {
    _gap_bytes += length;
    note_repeated(flow.client ^ direction, gap);
}

void ConnSummary::add_segment(uint8_t from, bool from_client, TcpHeader tcp, uint32_t length) {
    note_flags(from, tcp, length);
    if (tcp.window() == 0 && !tcp.has(tcp_flag::rst) && _ends[from].state != State::reset &&
        _ends[!from].state != State::closed)
        note_repeated(from, zero_window);
    follow_numbers(from, tcp, length);
    follow_state(from, from_client, tcp, length);
}

void ConnSummary::note_flags(uint8_t from, TcpHeader tcp, uint32_t length) {
    // A SYN, FIN or RST is noted again only if it has moved.
    const auto note_control = [&](size_t which, char letter, Seq seq) {
        End &end = _ends[from];
        const bool moved = std::exchange(end.last_control[which], seq) != seq;
        if (end.first_use("SFR"[which]) || moved)
            note(from, letter);
    };
    switch (tcp.flags() & control_flags) {
    case 0:
        if (length != 0 || tcp.has(tcp_flag::ack))
            note_once(from, length != 0 ? 'D' : 'A');
        break;
    case tcp_flag::syn:
        return note_control(0, tcp.has(tcp_flag::ack) ? 'H' : 'S', tcp.seq());
    case tcp_flag::fin:
        return note_control(1, 'F', tcp.seq() + length);
    case tcp_flag::rst:
        return note_control(2, 'R', tcp.seq());
    default:
        note_once(from, tcp.has(tcp_flag::fin) && tcp.has(tcp_flag::rst) ? 'I' : 'Q');
    }
}

void ConnSummary::follow_numbers(uint8_t from, TcpHeader tcp, uint32_t length) {
    End &end = _ends[from];
    End &peer = _ends[!from];
    const bool syn = tcp.has(tcp_flag::syn);
    const bool fin = tcp.has(tcp_flag::fin);
    const bool rst = tcp.has(tcp_flag::rst);
    const Seq past = tcp.seq() + (syn + fin + (rst ? 0 : uint64_t{length}));

    if (syn && !end.is_done() &&
        (end.state == State::silent || tcp.seq() != end.reach - end.span)) {
        end.start_at(tcp.seq());
    } else if (end.state == State::silent) { // as if a SYN had come just before
        end.start_at(tcp.seq() - uint64_t{1});
        end.extend_to(end.sent = tcp.seq());
    }
    end.fin_seen |= fin;

    if (tcp.has(tcp_flag::ack) && !rst && peer.state != State::silent && tcp.ack() != Seq(0))
        peer.acknowledge(tcp.ack());

    const int64_t advance = past - end.sent;
    if (end.state == State::reset || ((syn || rst) && std::abs(advance) > plausible_jump))
        return;
    if (advance > 0)
        end.extend_to(end.sent = past);
    else if (length != 0)
        note_repeated(from, retransmission);
}

void ConnSummary::follow_state(uint8_t from, bool from_client, TcpHeader tcp, uint32_t length) {
    End &end = _ends[from];
    End &peer = _ends[!from];
    if (end.state == State::reset || (end.state == State::closed && peer.state == State::closed))
        return;

    if (tcp.has(tcp_flag::syn) && end.state == State::silent) {
        const bool answered = !from_client || peer.state == State::established;
        end.state = answered ? State::established : State::syn_sent;
        if (answered && peer.state == State::syn_sent)
            peer.state = State::established;
    } else if (end.state == State::silent) {
        // Neither a bare ACK in answer to a SYN nor the end of a handshake is mid-stream traffic.
        if (tcp.has(tcp_flag::ack) && peer.state == State::established)
            end.state = State::established;
        else if (length != 0 || peer.state != State::syn_sent)
            end.state = State::partial;
    }

    if (tcp.has(tcp_flag::rst)) {
        end.reset_after_fin = end.state == State::closed;
        end.state = State::reset;
    } else if (tcp.has(tcp_flag::fin) && end.state != State::closed) {
        end.state = State::closed;
        if (peer.reset_after_fin) // both FINs were sent, so the close was orderly after all
            peer.state = State::closed;
    }
}

void ConnSummary::note(uint8_t from, char letter) {
    if (_history_size == history_limit)
        _history.back() = 0;
    else
        _history[_history_size++] = from == 0 ? letter : letter ^ case_bit;
}

void ConnSummary::note_once(uint8_t from, char letter) {
    if (_ends[from].first_use(letter))
        note(from, letter);
}

void ConnSummary::note_repeated(uint8_t from, Repeated what) {
    if (is_power_of_ten(++_ends[from].repeats[what]))
        note(from, "CGTW"[what]);
}

uint64_t ConnSummary::payload_bytes(const Flow &flow, Direction direction) const {
    const End &end = sender(flow, direction);
    if (flow.key.protocol != protocol::tcp)
        return end.span;
    return end.span - std::min<uint64_t>(end.span, 1 + end.fin_seen);
}

// The tracker does not believe acknowledgments that run far ahead of the data that it has seen, so
// after a long loss its stream is shorter than the real one. Zeek counts the difference as missed.
uint64_t ConnSummary::missed_bytes(const Flow &flow) const {
    uint64_t missed = _gap_bytes;
    if (!flow.tracked || flow.blocked)
        return missed;
    for (const Direction direction : {to_server, to_client}) {
        const uint64_t followed = flow.tcp[direction].length();
        const uint64_t acknowledged = sender(flow, direction).acknowledged;
        if (acknowledged > followed + plausible_jump)
            missed += std::min(acknowledged - 1, payload_bytes(flow, direction)) - followed;
    }
    return missed;
}

std::string ConnSummary::history(const Flow &flow) const {
    std::string letters = _first_sender == flow.client ? "" : "^";
    for (const char letter : std::string_view(_history.data(), _history_size))
        letters += letter == 0 ? 'X' : flow.client == 0 ? letter : letter ^ case_bit;
    return letters;
}

std::string_view ConnSummary::state(const Flow &flow) const {
    if (flow.key.protocol == protocol::tcp)
        return tcp_state(flow);
    if (flow.key.protocol != protocol::udp)
        return "OTH";
    if (packets(flow, to_client) == 0)
        return "S0";
    return packets(flow, to_server) == 0 ? "SHR" : "SF";
}

std::string_view ConnSummary::tcp_state(const Flow &flow) const {
    const End &client = sender(flow, to_server);
    const End &server = sender(flow, to_client);
    if (server.state == State::reset) {
        const bool empty = payload_bytes(flow, to_server) + payload_bytes(flow, to_client) == 0;
        if (client.state == State::syn_sent || (client.state == State::reset && empty))
            return "REJ";
        return client.is_unopened() ? "RSTRH" : "RSTR";
    }
    if (client.state == State::reset) {
        if (!server.is_unopened())
            return "RSTO";
        const std::string letters = history(flow);
        const size_t first = letters.find_first_not_of('^');
        const size_t next = letters.find_first_of("HAFGIQR");
        return next != std::string::npos && letters[first] == 'S' && letters[next] == 'R' ? "RSTOS0"
                                                                                          : "OTH";
    }
    if (client.state == State::closed && server.state == State::closed)
        return "SF";
    if (client.state == State::closed)
        return server.is_unopened() ? "SH" : "S2";
    if (server.state == State::closed)
        return client.is_unopened() ? "SHR" : "S3";
    if (client.state == State::syn_sent && server.state == State::silent)
        return "S0";
    return client.state == State::established && server.state == State::established ? "S1" : "OTH";
}

} // namespace weir::output
