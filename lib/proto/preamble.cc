#include "proto/preamble.hh"

#include <algorithm>

namespace weir::proto {

using namespace std::string_view_literals;

void Preamble::Side::pass(uint16_t count, Step next) {
    passing = count;
    step = next;
    matched = 0;
}

bool Preamble::may_begin(const Opening &opening) {
    constexpr size_t longest_signature = 13;
    if (opening.kind != Opening::start)
        return false;
    Preamble trial{};
    return trial.skip(opening.direction, opening.bytes.first(longest_signature).text()) != 0 ||
           !trial.finished(opening.direction);
}

size_t Preamble::skip(Direction direction, std::string_view bytes, Connect connect) {
    Side &side = _sides[direction];
    size_t skipped = 0;
    for (size_t at = 0; at < bytes.size() && side.step != Step::finished;) {
        if (side.passing != 0) {
            const size_t count = std::min<size_t>(side.passing, bytes.size() - at);
            side.passing -= count;
            skipped = at += count;
        } else if (read(direction, bytes[at++], connect)) {
            skipped = at;
        }
    }
    return skipped;
}

/// Returns whether the byte is known to belong to a preamble.
bool Preamble::read(Direction direction, uint8_t byte, Connect connect) {
    constexpr uint16_t port = 2;
    Side &side = _sides[direction];
    switch (side.step) {
    case Step::start:
    case Step::signature:
        return match_signature(direction, byte, connect);
    case Step::proxy1_line:
        if (byte == '\n')
            side.pass(0, Step::start);
        break;
    case Step::proxy2_length_high:
        side.number = byte;
        side.pass(0, Step::proxy2_length_low);
        break;
    case Step::proxy2_length_low:
        side.pass(side.number << 8 | byte, Step::start);
        break;
    case Step::socks4_address:
        side.number = side.number << 8 | byte;
        if (++side.matched == 4)
            side.pass(0, Step::socks4_user);
        break;
    case Step::socks4_user:
        // In SOCKS 4a, the address 0.0.0.x says that a host name follows.
        if (byte == 0)
            side.pass(0, side.number != 0 && side.number < 256 ? Step::socks4_host : Step::start);
        break;
    case Step::socks4_host:
        if (byte == 0)
            side.pass(0, Step::start);
        break;
    case Step::socks5_method_count:
        side.pass(byte, Step::socks5_next_message);
        break;
    case Step::socks5_next_message:
        // Version 5 starts the request or its reply, and version 1 the exchange of a password.
        if (byte == 5)
            side.pass(2, Step::socks5_address_type);
        else if (byte == 1 && direction == to_server)
            side.pass(0, Step::socks5_user_length);
        else
            side.pass(1, byte == 1 ? Step::socks5_next_message : Step::finished);
        break;
    case Step::socks5_user_length:
        side.pass(byte, Step::socks5_password_length);
        break;
    case Step::socks5_password_length:
        side.pass(byte, Step::socks5_next_message);
        break;
    case Step::socks5_address_type:
        if (byte == 1 || byte == 4)
            side.pass((byte == 1 ? 4 : 16) + port, Step::start);
        else
            side.pass(0, byte == 3 ? Step::socks5_name_length : Step::finished);
        break;
    case Step::socks5_name_length:
        side.pass(byte + port, Step::start);
        break;
    case Step::http_line:
    case Step::http_line_start:
        // A control byte is no part of a head, so a head that never ends cannot hide a TLS record.
        if (byte == '\n')
            side.pass(0, side.step == Step::http_line ? Step::http_line_start : Step::start);
        else if (byte != '\r')
            side.pass(0, byte >= ' ' || byte == '\t' ? Step::http_line : Step::finished);
        break;
    case Step::finished:
        break;
    }
    return side.step != Step::finished;
}

bool Preamble::match_signature(Direction direction, uint8_t byte, Connect connect) {
    struct Signature {
        Direction direction;
        std::string_view bytes;
        uint16_t passing;
        Step next;
    };
    static constexpr Signature signatures[] = {
        {to_server, "PROXY TCP", 0, Step::proxy1_line},
        {to_server, "PROXY UNKNOWN", 0, Step::proxy1_line},
        {to_server, "\r\n\r\n\0\r\nQUIT\n"sv, 2, Step::proxy2_length_high},
        {to_server, "\x04\x01", 2, Step::socks4_address},
        {to_server, "\x05", 0, Step::socks5_method_count},
        {to_server, "CONNECT ", 0, Step::http_line},
        {to_client, "HTTP/1.", 0, Step::http_line},
        {to_client, "\0\x5A"sv, 6, Step::start},
        {to_client, "\x05", 1, Step::socks5_next_message}};

    Side &side = _sides[direction];
    const std::string_view so_far = signatures[side.signature].bytes.substr(0, side.matched);
    const auto *found =
        std::find_if(std::begin(signatures), std::end(signatures), [&](const Signature &each) {
            return each.direction == direction && each.bytes.size() > so_far.size() &&
                   static_cast<uint8_t>(each.bytes[so_far.size()]) == byte &&
                   each.bytes.substr(0, so_far.size()) == so_far;
        });
    const auto is_expected = [&](const Signature &signature) {
        if (signature.next != Step::http_line)
            return direction == to_server || _uses_socks;
        return direction == to_server ? connect == Connect::is_preamble : _uses_connect;
    };
    if (found == std::end(signatures) || !is_expected(*found)) {
        give_up(direction);
        return false;
    }
    side.signature = found - signatures;
    side.step = Step::signature;
    if (++side.matched < found->bytes.size())
        return false;
    _uses_socks |= found->next == Step::socks4_address || found->next == Step::socks5_method_count;
    _uses_connect |= found->next == Step::http_line;
    side.pass(found->passing, found->next);
    return true;
}

} // namespace weir::proto
