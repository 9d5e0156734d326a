// Plays an input as the deeds of a proxy's clients, its servers and its clock.
//
// Steps are separated by `step_mark`. Each has a byte for the deed, one for the peer, and then the
// bytes to send. A deed with `shares_round` set arrives together with the next one.
#pragma once

#include "../unit/proxy_fakes.hh"
#include "support.hh"

namespace weir::fuzz {

using proxy::fake::Peer;
using proxy::fake::Rig;

constexpr std::string_view step_mark = "\xfe\xfd";

enum class Deed : uint8_t { send, end, reset, stall, wait, refuse, drain, replace };

/// Clients are 0 to 2. From `newest_server` on come the open connections to servers, newest first.
constexpr uint8_t newest_server = 3;
constexpr uint8_t shares_round = 0x80;

inline std::string step(Deed deed, uint8_t peer, std::string_view bytes = {}) {
    return std::string(step_mark) + static_cast<char>(deed) + static_cast<char>(peer) +
           std::string(bytes);
}
inline std::string from_client(std::string_view bytes, uint8_t client = 0) {
    return step(Deed::send, client, bytes);
}
inline std::string from_server(std::string_view bytes, uint8_t age = 0) {
    return step(Deed::send, newest_server + age, bytes);
}

struct Move {
    Deed deed;
    uint8_t peer;
    bool ends_round;
    std::string_view bytes;
};

inline std::vector<Move> moves_in(std::string_view input) {
    std::vector<Move> moves;
    for (size_t at = input.find(step_mark); at != std::string_view::npos;) {
        const size_t start = at + step_mark.size();
        at = input.find(step_mark, start);
        Tape tape(input.substr(start, at - start));
        const uint8_t deed = tape.u8();
        const uint8_t peer = tape.u8() % 8;
        moves.push_back({Deed(deed % 8), peer, (deed & shares_round) == 0, tape.take(SIZE_MAX)});
    }
    return moves;
}

/// All that the first client sends.
inline std::string first_stream(const std::vector<Move> &moves) {
    std::string stream;
    for (const Move &move : moves)
        if (move.deed == Deed::send && move.peer == 0)
            stream += move.bytes;
    return stream;
}

inline Peer *open_server(Rig &rig, unsigned age) {
    for (auto peer = rig.network.peers.rbegin(); peer != rig.network.peers.rend(); ++peer)
        if (peer->channel && age-- == 0)
            return &*peer;
    return nullptr;
}

/// Afterwards everybody falls silent, and the proxy's timeouts must close every connection.
inline void play(Rig &rig, const std::vector<Move> &moves) {
    constexpr Time delays[] = {millisecond, 30 * millisecond, second,      3 * second,
                               6 * second,  11 * second,      61 * second, 4000 * second};
    std::array<Peer *, newest_server> clients{};
    for (const Move &move : moves) {
        if (move.deed == Deed::wait) {
            rig.run(delays[move.peer]);
            continue;
        }
        const bool is_client = move.peer < newest_server;
        if (is_client && (!clients[move.peer] || move.deed == Deed::replace))
            clients[move.peer] = &rig.accept();
        Peer *peer = is_client ? clients[move.peer] : open_server(rig, move.peer - newest_server);
        rig.network.refuses ^= move.deed == Deed::refuse;
        if (!peer || !peer->channel)
            continue;
        if (move.deed == Deed::drain && is_client)
            peer->channel->session->drain();
        peer->send(move.deed == Deed::send ? move.bytes : std::string_view());
        peer->has_ended |= move.deed == Deed::end;
        peer->is_reset |= move.deed == Deed::reset;
        peer->is_stalled ^= move.deed == Deed::stall;
        if (move.ends_round)
            rig.run();
    }

    const auto is_open = [](const Peer &peer) { return peer.channel != nullptr; };
    const auto open_count = [&] {
        return std::count_if(rig.clients.begin(), rig.clients.end(), is_open) +
               std::count_if(rig.network.peers.begin(), rig.network.peers.end(), is_open);
    };
    for (std::deque<Peer> *peers : {&rig.clients, &rig.network.peers})
        for (Peer &peer : *peers)
            peer.is_stalled = false;
    rig.run();
    for (int hours = 0; hours < 1000 && open_count() != 0; ++hours)
        rig.run(3601 * second);
    EXPECT_EQ(open_count(), 0);
    EXPECT_EQ(rig.lane.counters[proxy::Count::stage_faults], 0U);
}

} // namespace weir::fuzz
