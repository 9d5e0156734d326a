// Finds what proxies put before the real start of a connection.
#pragma once

#include <array>
#include <string_view>

#include "weir/protocol.hh"

namespace weir::proto {

/// Follows PROXY protocol headers (versions 1 and 2), SOCKS 4, 4a and 5 handshakes and HTTP's
/// CONNECT, also one after another. It keeps no bytes. All zero is a new connection, so it fits a
/// `PerFlow`.
class Preamble {
  public:
    /// To HTTP's own parser, a CONNECT is a request like any other.
    enum class Connect : uint8_t { is_preamble, is_request };

    /// Whether a preamble may begin here. A parser that follows preambles must then be started.
    static bool may_begin(const Opening &opening);

    /// Takes the next bytes of a stream, and returns how many of the first belong to a preamble.
    ///
    /// Bytes that only look like the start of one are not counted, so a parser must go on to read
    /// them. When a later call returns more than 0, it should forget them and start afresh.
    size_t skip(Direction direction, std::string_view bytes,
                Connect connect = Connect::is_preamble);
    /// Looks for a preamble at the next byte, which begins a tunnel.
    void start_again(Direction direction) { _sides[direction] = {}; }
    /// Stops looking in a stream whose start is unknown, or that has lost bytes.
    void give_up(Direction direction) { _sides[direction].step = Step::finished; }
    /// Whether no more of this stream can belong to a preamble.
    bool finished(Direction direction) const { return _sides[direction].step == Step::finished; }

  private:
    /// What the next byte is, once `Side::passing` is 0.
    enum class Step : uint8_t {
        start,
        signature,
        proxy1_line,
        proxy2_length_high,
        proxy2_length_low,
        socks4_address,
        socks4_user,
        socks4_host,
        socks5_method_count,
        socks5_next_message,
        socks5_user_length,
        socks5_password_length,
        socks5_address_type,
        socks5_name_length,
        http_line,
        http_line_start,
        finished
    };
    struct Side {
        uint32_t number;  ///< the field that is being read
        uint16_t passing; ///< bytes whose values do not matter
        uint8_t matched;  ///< bytes of the signature or the field so far
        uint8_t signature;
        Step step;

        void pass(uint16_t count, Step next);
    };

    bool read(Direction direction, uint8_t byte, Connect connect);
    bool match_signature(Direction direction, uint8_t byte, Connect connect);

    std::array<Side, 2> _sides;
    // If the client does, the server's stream has a reply.
    bool _uses_socks;
    bool _uses_connect;
};

} // namespace weir::proto
