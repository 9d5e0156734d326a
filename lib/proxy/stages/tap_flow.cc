#include "proxy/stages/tap_flow.hh"

#include <xxhash.h>

#include <utility>

#include "base/ascii.hh"
#include "base/ports.hh"
#include "packet/edit/envelope.hh"
#include "proxy/core/endpoint.hh"

namespace weir::proxy {
namespace {

constexpr uint16_t tap_window = UINT16_MAX;
constexpr int max_port_tries = 256;
constexpr size_t tcp_header_bytes = 20;

/// Rules name the ports of services, so a made-up port is an ephemeral one until those run out.
uint16_t spare_port(uint32_t random, int tries) {
    const uint32_t first = tries < max_port_tries / 2 ? first_ephemeral_port : first_user_port;
    return first + random % (UINT16_MAX + 1 - first);
}

} // namespace

TapFlow::TapFlow(std::shared_ptr<Tap> tap, const Endpoint &client, const Endpoint &server)
    : _tap(std::move(tap)), _ends(in_one_family(client, server)) {}

uint64_t TapFlow::hash() const {
    uint64_t hash = 0;
    for (const Endpoint &end : _ends)
        hash = XXH3_64bits_withSeed(end.address.data(), end.address.size(), hash + end.port);
    return hash;
}

bool TapFlow::open(bool is_first) {
    for (int tries = 0; tries < max_port_tries && !_is_open; ++tries) {
        if (tries != 0 || !is_first)
            _ends[0].port = spare_port(_tap->_random(), tries);
        // With equal addresses and ports, the chain could not tell the two directions apart.
        _is_open = _ends[0].port != _ends[1].port && _tap->_open.insert(hash()).second;
    }
    _next = {static_cast<uint32_t>(_tap->_random()), static_cast<uint32_t>(_tap->_random())};
    return _is_open && show(0, tcp_flag::syn) && show(1, tcp_flag::syn | tcp_flag::ack) &&
           show(0, tcp_flag::ack);
}

bool TapFlow::send(Direction direction, Slices &bytes) {
    const auto sender = static_cast<size_t>(direction);
    for (bool passes = true; !bytes.empty();) {
        const size_t size = std::min(bytes.size(), max_payload);
        std::string_view payload = bytes.front().substr(0, size);
        if (payload.size() < size) {
            _tap->_payload.resize(max_payload);
            bytes.copy_to(_tap->_payload.data(), size);
            payload = {_tap->_payload.data(), size};
        }
        if (_unacknowledged[sender] + size > tap_window)
            passes = show(sender ^ 1, tcp_flag::ack);
        if (!passes || !show(sender, tcp_flag::ack | tcp_flag::psh, payload))
            return false;
        bytes.drop(size);
    }
    return true;
}

bool TapFlow::end(Direction direction) {
    const auto sender = static_cast<size_t>(direction);
    return std::exchange(_has_ended[sender], true) || show(sender, tcp_flag::fin | tcp_flag::ack);
}

void TapFlow::close(bool is_orderly) {
    if (!std::exchange(_is_open, false))
        return;
    const size_t last_to_end = _has_ended[1] && !_has_ended[0] ? 0 : 1;
    if (is_orderly && end(Direction::request) && end(Direction::reply))
        show(last_to_end ^ 1, tcp_flag::ack);
    else
        show(0, tcp_flag::rst | tcp_flag::ack);
    _tap->_open.erase(hash());
}

bool TapFlow::show(size_t sender, uint8_t flags, std::string_view payload) {
    const Endpoint &from = _ends[sender];
    const Endpoint &to = _ends[sender ^ 1];
    // The MAC addresses are made up, and only tell the two directions apart.
    const auto own = static_cast<uint8_t>(1 + sender);
    const auto other = static_cast<uint8_t>(2 - sender);
    const bool is_ipv4 = from.ip_version == 4;
    std::vector<uint8_t> &frame = _tap->_frame;
    frame = {2,
             0,
             0,
             0,
             0,
             other,
             2,
             0,
             0,
             0,
             0,
             own,
             uint8_t(is_ipv4 ? 0x08 : 0x86),
             uint8_t(is_ipv4 ? 0x00 : 0xDD)};
    append_tcp_datagram(
        frame, {from.address_bytes(), from.port}, {to.address_bytes(), to.port},
        {Seq(_next[sender]), Seq(_next[sender ^ 1]), flags, ascii::bytes_of(payload)}, tap_window);
    _next[sender] += payload.size() + ((flags & (tcp_flag::syn | tcp_flag::fin)) != 0);
    _unacknowledged[sender] += payload.size();
    _unacknowledged[sender ^ 1] = 0;
    if (!_tap->outlet)
        return _tap->passes_unseen;
    return _tap->outlet->inspect({frame.data(), frame.size()},
                                 frame.size() - payload.size() - tcp_header_bytes);
}

} // namespace weir::proxy
