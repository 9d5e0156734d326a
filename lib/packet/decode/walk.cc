#include "packet/decode/walk.hh"

#include <utility>

#include "packet/decode/checksum.hh"
#include "packet/decode/teredo.hh"

namespace weir::packet {
namespace {

bool has_bad_ipv4_checksum(const Datagram &datagram) {
    return datagram.version == 4 &&
           internet_checksum(datagram.bytes.first((datagram.bytes[0] & 0x0f) * 4)) != 0;
}

/// Whether a tunnel that has this fault inside may be another program's data on the same port.
bool may_be_other_data(Anomaly anomaly) {
    switch (anomaly) {
    case Anomaly::unknown_link:
    case Anomaly::not_ip:
    case Anomaly::truncated_header:
    case Anomaly::bad_ip_header:
    case Anomaly::bad_transport_header:
        return true;
    default:
        return false;
    }
}

/// Makes each datagram the `outer` of the next, and the last one that of `innermost`.
void link_up(std::vector<Packet> &outers, Packet &innermost) {
    const Packet *outer = nullptr;
    for (Packet &packet : outers)
        packet.outer = std::exchange(outer, &packet);
    innermost.outer = outer;
}

} // namespace

Decoded Walk::run(Packet &packet, std::vector<Packet> *outers) const {
    const Frame &frame = packet.frame;
    Level level;
    level.tally = {1, frame.wire_length};
    level.tunnels = 0;
    if (outers)
        outers->clear();
    const Layer link = _layers.find(Space::link, frame.link);
    Cursor cursor{frame.bytes, frame.wire_length, {}, frame.subframe};
    Outcome outcome = link ? descend(link, cursor, level) : orphan(Anomaly::unknown_link);
    if (outcome.decoded == Decoded::flow)
        outcome = open_tunnels(frame, level, outers);

    packet.anomaly = outcome.anomaly;
    packet.more_subframes = level.more_subframes;
    packet.outer = nullptr;
    packet.ip = {};
    if (outcome.decoded == Decoded::flow) {
        describe(packet, level);
        packet.anomaly = judge(level);
    } else if (outcome.has_ip_header ||
               (outcome.decoded == Decoded::fragment && (_store || _fragment_info))) {
        // Rules test the IP header of such an orphan, and of a piece that waits for the others.
        level.transport.split(level.datagram, 0);
        level.transport.source_port = level.transport.destination_port = 0;
        describe(packet, level);
    }
    if (outers)
        link_up(*outers, packet);
    return outcome.decoded;
}

/// Moves `level` to the innermost datagram.
Walk::Outcome Walk::open_tunnels(const Frame &frame, Level &level,
                                 std::vector<Packet> *outers) const {
    // A `tunnel_depth` below the maximum asks for deeper tunnels to be treated as flows. The
    // maximum itself is a limit, and exceeding it is reported.
    const bool opens_all = _options.tunnel_depth >= DecodeOptions::max_tunnel_depth;
    while (opens_all || level.tunnels < _options.tunnel_depth) {
        Level inner;
        const std::optional<Outcome> inside = open_tunnel(level, frame.subframe, inner);
        if (!inside)
            break;
        if (inner.tunnels > DecodeOptions::max_tunnel_depth)
            return orphan(Anomaly::too_many_layers);
        if (outers) {
            Packet &outer = outers->emplace_back();
            outer.frame = frame;
            describe(outer, level);
        }
        level = inner;
        if (inside->decoded != Decoded::flow)
            return *inside;
    }
    return {Decoded::flow};
}

/// Makes `inner` the datagram that `level` carries. Returns nothing if it carries none.
std::optional<Walk::Outcome> Walk::open_tunnel(const Level &level, uint16_t subframe,
                                               Level &inner) const {
    for (const Layer layer : tunnel_layers(level)) {
        if (!layer)
            continue;
        // The VLANs around a tunnel are those of its path, which often differs by direction.
        Cursor cursor{level.transport.payload,
                      level.transport.payload_length,
                      {{}, level.tunnel_id},
                      subframe,
                      level.more_subframes};
        inner.tally = level.tally;
        inner.tunnels = level.tunnels + 1;
        const Outcome outcome = descend(layer, cursor, inner);
        if (outcome.decoded != Decoded::orphan || !may_be_other_data(outcome.anomaly))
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
    level.tunnel_id = cursor.tags.tunnel;
    level.more_subframes = cursor.more_subframes;
    if (cursor.subframe != 0 || cursor.more_subframes) // the datagrams share the frame's bytes
        level.tally.frame_bytes = cursor.length;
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
    return anomaly == Anomaly::none ? Outcome{Decoded::flow}
                                    : Outcome{Decoded::orphan, anomaly, true};
}

/// Stores the fragment in `level`. If that completes a datagram, `level` becomes that datagram.
Walk::Outcome Walk::join(const Fragment &fragment, Level &level) const {
    Datagram &datagram = level.datagram;
    const uint32_t size = datagram.stated_length - datagram.header_size;
    if ((size == 0 && fragment.more) ||
        !fits_length_field(datagram.version, fragment.repeated_size + fragment.offset + size))
        return orphan(Anomaly::bad_fragment);
    if (!_store)
        return _fragment_info ? peek(fragment, datagram) : Outcome{Decoded::fragment};

    level.tally.bad_checksum |= _options.verify_checksums && has_bad_ipv4_checksum(datagram);
    Tags tags = level.tags;
    // Inline, the tunnel ID is left out of the fragment key. A receiver may join fragments from
    // different tunnels, so a sender must not be able to keep them apart here.
    if (_options.pair_tunnel_ids && !_options.forwarding)
        tags.tunnel = level.tunnel_id;
    Defragmenter::Result result =
        _store->defragmenter.add(datagram, fragment, tags, level.tally, _store->now);
    if (!result.whole)
        return result.refusal != Anomaly::none ? Outcome{Decoded::orphan, result.refusal, true}
                                               : Outcome{Decoded::fragment};

    const Rebuilt &whole = _store->rebuilt.emplace_back(std::move(*result.whole));
    level.tally = whole.tally;
    std::optional<Fragment> nested;
    const Anomaly anomaly = read_ip(datagram.version, whole.view(), whole.length, datagram, nested);
    if (anomaly != Anomaly::none)
        return orphan(anomaly);
    return nested ? orphan(Anomaly::bad_fragment) : Outcome{Decoded::flow};
}

Walk::Outcome Walk::peek(const Fragment &fragment, Datagram &piece) const {
    if (_fragment_info->innermost.bytes.empty())
        _fragment_info->outermost = {piece, fragment};
    _fragment_info->innermost = piece;
    if (fragment.offset != 0)
        return {Decoded::fragment};
    piece.length = piece.stated_length = UINT16_MAX;
    return {Decoded::flow};
}

/// A bad checksum outranks a conflict, since the engine may refuse the packet for it.
Anomaly Walk::judge(const Level &level) const {
    if (_options.verify_checksums &&
        (level.tally.bad_checksum || has_bad_ipv4_checksum(level.datagram) ||
         check_transport(level.datagram) == Checksum::bad))
        return Anomaly::bad_checksum;
    return level.tally.conflict ? Anomaly::fragment_conflict : Anomaly::none;
}

} // namespace weir::packet
