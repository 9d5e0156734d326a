#include "decode/walk.hh"

#include "decode/checksum.hh"
#include "decode/teredo.hh"

namespace weir {
namespace {

bool has_bad_ipv4_checksum(const Datagram &datagram) {
    return datagram.version == 4 &&
           internet_checksum(datagram.bytes.first((datagram.bytes[0] & 0x0f) * 4)) != 0;
}

} // namespace

Decoded Walk::run(Packet &packet) const {
    const Frame &frame = packet.frame;
    Level level;
    level.carriage = {1, frame.wire_length};
    level.tunnels = 0;
    const Layer link = _layers.find(Space::link, frame.link);
    Cursor cursor{frame.bytes, frame.wire_length, {}};
    Outcome outcome = link ? descend(link, cursor, level) : orphan(Anomaly::unknown_link);

    const uint32_t depth = std::min<uint32_t>(_options.tunnel_depth, UINT8_MAX);
    while (outcome.decoded == Decoded::flow && level.tunnels < depth) {
        const std::optional<Outcome> inside = open_tunnel(level);
        if (!inside)
            break;
        outcome = *inside;
    }

    packet.anomaly = outcome.anomaly;
    if (outcome.decoded == Decoded::flow) {
        describe(packet, level);
        packet.anomaly = judge(level);
    } else if (outcome.decoded == Decoded::fragment && _store) {
        // Rules test the IP header of a piece that waits for the others.
        level.transport.split(level.datagram, 0);
        level.transport.source_port = level.transport.destination_port = 0;
        describe(packet, level);
    }
    return outcome.decoded;
}

/// Moves `level` to the datagram that it carries. Nothing, and no change, if it carries none.
std::optional<Walk::Outcome> Walk::open_tunnel(Level &level) const {
    for (const Layer layer : tunnel_layers(level)) {
        if (!layer)
            continue;
        // The VLANs around a tunnel are those of its path, which often differs by direction.
        Cursor cursor{
            level.transport.payload, level.transport.payload_length, {{}, level.tags.tunnel}};
        Level inner;
        inner.carriage = level.carriage;
        inner.tunnels = level.tunnels + 1;
        const Outcome outcome = descend(layer, cursor, inner);
        if (outcome.decoded != Decoded::orphan)
            level = inner;
        if (outcome.decoded != Decoded::orphan || outcome.anomaly == Anomaly::bad_fragment)
            return outcome;
    }
    return std::nullopt;
}

/// The layers that may follow a transport header, likeliest first; null where there is none.
std::array<Layer, 3> Walk::tunnel_layers(const Level &level) const {
    if (level.datagram.protocol != protocol::udp)
        return {_layers.find(Space::ip_protocol, level.datagram.protocol)};
    const Transport &udp = level.transport;
    const Layer to = _layers.find(Space::udp_port, udp.destination_port);
    const Layer from = _layers.find(Space::udp_port, udp.source_port);
    const bool is_teredo =
        _options.teredo_on_any_port && is_bare_teredo(udp.payload, udp.payload_length);
    return {to, from == to ? nullptr : from, is_teredo ? same_as<ether_type::ipv6> : nullptr};
}

/// Runs `layer` and those that follow it, down to an IP datagram.
Walk::Outcome Walk::descend(Layer layer, Cursor &cursor, Level &level) const {
    for (unsigned count = 0; count < max_layers; ++count) {
        const Next next = layer(cursor);
        if (next.failure != Anomaly::none)
            return orphan(next.failure);
        if (next.is_ip())
            return read_datagram(next.number == ether_type::ipv4 ? 4 : 6, cursor, level);
        layer = _layers.find(next.space, next.number);
        if (!layer)
            return orphan(next.space == Space::link ? Anomaly::unknown_link : Anomaly::not_ip);
    }
    return orphan(Anomaly::too_many_layers);
}

Walk::Outcome Walk::read_datagram(uint8_t version, const Cursor &cursor, Level &level) const {
    level.tags = cursor.tags;
    if (!_options.key_on_vlan)
        level.tags.vlan = {};
    if (!_options.key_on_tunnel)
        level.tags.tunnel = 0;

    std::optional<Fragment> fragment;
    Anomaly anomaly = read_ip(version, cursor.bytes, cursor.length, level.datagram, fragment);
    if (anomaly != Anomaly::none)
        return orphan(anomaly);
    if (fragment)
        if (const Outcome joined = join(*fragment, level); joined.decoded != Decoded::flow)
            return joined;
    anomaly = read_transport(level.datagram, level.transport);
    return anomaly == Anomaly::none ? Outcome{Decoded::flow} : orphan(anomaly);
}

/// Stores the fragment in `level`. If that completes a datagram, `level` becomes that datagram.
Walk::Outcome Walk::join(const Fragment &fragment, Level &level) const {
    Datagram &datagram = level.datagram;
    const uint32_t size = datagram.stated_length - datagram.header_size;
    if ((size == 0 && fragment.more) ||
        !fits_length_field(datagram.version, fragment.repeated_size + fragment.offset + size))
        return orphan(Anomaly::bad_fragment);
    if (!_store)
        return _glimpse ? peek(fragment, datagram) : Outcome{Decoded::fragment};

    level.carriage.bad_checksum |= _options.verify_checksums && has_bad_ipv4_checksum(datagram);
    Defragmenter::Result result =
        _store->defragmenter.add(datagram, fragment, level.tags, level.carriage, _store->now);
    if (!result.whole)
        return result.refusal != Anomaly::none ? orphan(result.refusal)
                                               : Outcome{Decoded::fragment};

    const Rebuilt &whole = _store->rebuilt.emplace_back(std::move(*result.whole));
    level.carriage = whole.carriage;
    std::optional<Fragment> nested;
    const Anomaly anomaly = read_ip(datagram.version, whole.view(), whole.length, datagram, nested);
    if (anomaly != Anomaly::none)
        return orphan(anomaly);
    return nested ? orphan(Anomaly::bad_fragment) : Outcome{Decoded::flow};
}

Walk::Outcome Walk::peek(const Fragment &fragment, Datagram &piece) const {
    if (_glimpse->innermost.bytes.empty())
        _glimpse->outermost = {piece, fragment};
    _glimpse->innermost = piece;
    if (fragment.offset != 0)
        return {Decoded::fragment};
    piece.length = piece.stated_length = UINT16_MAX;
    return {Decoded::flow};
}

/// A bad checksum outranks a conflict, since the engine may refuse the packet for it.
Anomaly Walk::judge(const Level &level) const {
    if (_options.verify_checksums &&
        (level.carriage.bad_checksum || has_bad_ipv4_checksum(level.datagram) ||
         check_transport(level.datagram) == Checksum::bad))
        return Anomaly::bad_checksum;
    return level.carriage.conflict ? Anomaly::fragment_conflict : Anomaly::none;
}

} // namespace weir
