// A connection as Zeek sums it up.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "weir/flow.hh"

namespace weir::output {

/// Follows a flow's packets by Zeek's rules, which differ from the tracker's: Zeek believes every
/// flag and sequence number that it sees. All zeros is a flow without packets.
class ConnSummary {
  public:
    /// A longer history is cut, and ends in `X`.
    static constexpr size_t history_limit = 62;

    void add_packet(const Flow &flow, const Packet &packet, Time time);
    void add_gap(const Flow &flow, Direction direction, uint64_t length);

    uint64_t packets(const Flow &flow, Direction direction) const {
        return sender(flow, direction).packets;
    }
    uint64_t ip_bytes(const Flow &flow, Direction direction) const {
        return sender(flow, direction).ip_bytes;
    }
    uint64_t payload_bytes(const Flow &flow, Direction direction) const;
    uint64_t missed_bytes(const Flow &flow) const;
    /// Up to the packet that closed the second direction.
    Time duration(const Flow &flow) const { return _last_time - flow.first_time; }
    std::string_view state(const Flow &flow) const;
    std::string history(const Flow &flow) const;

  private:
    enum class State : uint8_t { silent, syn_sent, partial, established, closed, reset };
    /// What is noted the 1st, 10th, 100th ... time that it happens.
    enum Repeated : uint8_t { bad_checksum, gap, retransmission, zero_window };

    struct End {
        uint64_t packets;
        uint64_t ip_bytes;
        uint64_t span;         ///< TCP: sequence numbers up to `reach`. Others: payload bytes
        uint64_t acknowledged; ///< how much of `span` the other end has acknowledged
        Seq reach;             ///< just past what was sent or acknowledged
        Seq sent;              ///< just past what was sent
        std::array<Seq, 3> last_control; ///< where its latest SYN, FIN and RST were
        std::array<uint32_t, 4> repeats;
        uint32_t letters; ///< a bit for each letter that this end has put in the history
        State state;
        bool fin_seen;
        bool reset_after_fin;

        bool is_done() const { return state == State::closed || state == State::reset; }
        bool is_unopened() const { return state == State::silent || state == State::partial; }
        void start_at(Seq first);
        void extend_to(Seq seq);
        void acknowledge(Seq seq);
        bool first_use(char letter);
    };

    const End &sender(const Flow &flow, Direction direction) const {
        return _ends[flow.client ^ direction];
    }
    void add_segment(uint8_t from, bool from_client, TcpHeader tcp, uint32_t length);
    void note_flags(uint8_t from, TcpHeader tcp, uint32_t length);
    void follow_numbers(uint8_t from, TcpHeader tcp, uint32_t length);
    void follow_state(uint8_t from, bool from_client, TcpHeader tcp, uint32_t length);
    std::string_view tcp_state(const Flow &flow) const;

    void note(uint8_t from, char letter);
    void note_once(uint8_t from, char letter);
    void note_repeated(uint8_t from, Repeated what);

    // By end of the flow's key, not by direction, which can turn round as a handshake unfolds.
    std::array<End, 2> _ends;
    Time _last_time;
    uint64_t _gap_bytes;                      ///< as the tracker reported them
    std::array<char, history_limit> _history; ///< capitals for end 0
    uint8_t _history_size;
    uint8_t _first_sender;
};

} // namespace weir::output
