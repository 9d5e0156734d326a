#include "apps/middlebox/translator.hh"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "packet/decode/checksum.hh"
#include "apps/middlebox/drop.hh"
#include "apps/middlebox/rewrite.hh"

namespace weir::apps::middlebox {
namespace {

constexpr uint8_t echo_reply = 0, echo_request = 8;
constexpr IcmpMessage prohibited{3, 13}, time_exceeded{11, 0};

/// The source and the destination, from an IP header and eight bytes of what follows it.
std::optional<std::pair<Endpoint, Endpoint>> endpoints_in(Bytes ip) {
    const Bytes body = ip.after((ip[0] & 0x0f) * 4);
    const uint8_t carried = ip[9];
    if (body.size < icmp_size)
        return std::nullopt;
    const uint32_t source = ip.be32(ipv4_at::source);
    const uint32_t destination = ip.be32(ipv4_at::destination);
    if (carried == protocol::tcp || carried == protocol::udp) {
        const Service service = carried == protocol::tcp ? Service::tcp : Service::udp;
        return {{{source, body.be16(0), service}, {destination, body.be16(2), service}}};
    }
    if (carried != protocol::icmp || (body[0] != echo_request && body[0] != echo_reply))
        return std::nullopt;
    return {{{source, body.be16(4), Service::icmp}, {destination, body.be16(4), Service::icmp}}};
}

/// RFC 5508's REQ-3.
bool has_sound_checksums(const Packet &error) {
    const Bytes message = error.ip.after((error.ip[0] & 0x0f) * 4);
    const Bytes quoted_header = error.payload.first((error.payload[0] & 0x0f) * 4);
    return error.ip[9] == protocol::icmp && internet_checksum(message) == 0 &&
           internet_checksum(quoted_header) == 0;
}

bool is_forwardable(const Packet &packet) {
    const Bytes frame = packet.frame.bytes;
    return packet.frames == 1 && packet.anomaly == Anomaly::none && is_unicast(packet) &&
           !is_source_routed(packet) && !is_group(destination_mac(frame)) &&
           !is_group(source_mac(frame));
}

NatTable &table_of(SharedNat &shared, const Options &options) {
    return shared.table ? *shared.table : shared.table.emplace(shared.settings.ports, options);
}

} // namespace

Translator::Translator(SharedNat &shared, const Options &options, NatCounters &counters)
    : _shared(shared), _settings(shared.settings), _counters(counters),
      _table(table_of(shared, options)), _logged(options.flows.capacity) {}

void Translator::handle(const Event &event, Control &control) {
    if (control.dropping())
        return;
    const Frame &frame = event.packet->frame;
    const bool is_ethernet = frame.link == link_type::ethernet && frame.bytes.size >= ethernet_size;
    const uint16_t type = is_ethernet ? frame.bytes.be16(ethernet_size - 2) : 0;
    if (type == arp_type)
        return;
    if (!event.flow) {
        ++_counters.untranslatable;
        return drop_orphan(*event.packet, control);
    }
    const Anomaly reason = type == ether_type::ipv4 && is_forwardable(*event.packet)
                               ? forward(event, control)
                               : Anomaly::untranslatable;
    if (reason == Anomaly::none)
        return;
    count(reason);
    drop_because(reason, control);
}

void Translator::count(Anomaly reason) {
    switch (reason) {
    case Anomaly::no_session:
        ++_counters.unsolicited;
        break;
    case Anomaly::nat_exhausted:
        ++_counters.exhausted;
        break;
    case Anomaly::ttl_expired:
        ++_counters.expired;
        break;
    case Anomaly::packet_too_big:
        ++_counters.too_big;
        break;
    default:
        ++_counters.untranslatable;
    }
}

std::optional<Translator::Ends> Translator::ends_of(const Packet &packet) {
    Ends ends{};
    if (is_icmp_error(packet)) {
        ends.quote = read_quote(packet);
        if (!ends.quote || !has_sound_checksums(packet))
            return std::nullopt;
    }
    const auto pair = endpoints_in(ends.quote ? ends.quote->datagram.bytes : packet.ip);
    if (!pair)
        return std::nullopt;
    if (ends.quote) {
        std::tie(ends.to, ends.from) = *pair;
        return ends;
    }
    std::tie(ends.from, ends.to) = *pair;
    if (ends.from.service == Service::tcp) {
        using namespace tcp_flag;
        ends.flags = TcpHeader{packet.transport}.flags();
        ends.opens = (ends.flags & (syn | ack | fin | rst)) == syn;
    } else {
        ends.opens = ends.from.service == Service::udp || packet.transport[0] == echo_request;
    }
    return ends;
}

bool Translator::is_outbound(const Packet &packet) const {
    return _settings.inside.contains(source_in(packet.ip));
}

/// A hairpin is both inbound and outbound.
bool Translator::is_inbound(const Packet &packet) const {
    return packet.ip.be32(ipv4_at::destination) == _settings.public_address;
}

Anomaly Translator::forward(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    const uint32_t destination = packet.ip.be32(ipv4_at::destination);
    const bool outbound = is_outbound(packet);
    const bool inbound = is_inbound(packet);
    const std::optional<Ends> ends = ends_of(packet);
    const bool is_ping = ends && ends->opens && ends->from.service == Service::icmp;
    if (outbound && is_ping && (inbound || destination == _settings.gateway))
        return answer_ping(packet, control) ? Anomaly::none : Anomaly::untranslatable;
    if (!ends || (outbound && _settings.is_inside(destination)))
        return Anomaly::untranslatable;
    if (!outbound && (!inbound || is_ping))
        return Anomaly::no_session;
    const Anomaly obstacle = check_next_hop(packet, *ends, control);
    return obstacle != Anomaly::none ? obstacle : translate(event, *ends, control);
}

/// This comes before the translation, so that an error quotes the packet as its sender knows it.
Anomaly Translator::check_next_hop(const Packet &packet, const Ends &ends, Control &control) {
    const uint32_t mtu = _shared.mtus[is_inbound(packet) ? inside : outside].mtu();
    const bool has_expired = packet.ip[ipv4_at::ttl] <= 1;
    const bool is_too_big =
        packet.ip_length > mtu && (packet.ip.be16(ipv4_at::fragment) & dont_fragment) != 0;
    if (!has_expired && !is_too_big)
        return Anomaly::none;

    // An outside host that has no session gets no answer.
    const bool is_known = is_outbound(packet) || has_session(packet, ends);
    const auto source = own_address(packet);
    if (has_expired) {
        if (is_known)
            _responder.send_icmp_error(packet, time_exceeded, view(source), control);
        return Anomaly::ttl_expired;
    }
    if (!is_known)
        return Anomaly::no_session;
    send_answer(too_big_error(packet, mtu, view(source)), packet, control);
    return Anomaly::packet_too_big;
}

Anomaly Translator::translate(const Event &event, Ends ends, Control &control) {
    const Packet &packet = *event.packet;
    const bool inbound = is_inbound(packet);
    const uint8_t ttl = packet.ip[ipv4_at::ttl];
    Endpoint fresh{};
    if (is_outbound(packet)) {
        const std::optional<NatTable::Mapping> mapping = leave(event, ends);
        if (!mapping && ends.opens) {
            _responder.send_icmp_error(packet, prohibited, view(own_address(packet)), control);
            return Anomaly::nat_exhausted;
        }
        if (!mapping) {
            // Otherwise a connection that has lost its session would hang until it timed out.
            if (packet.key.protocol == protocol::tcp)
                _responder.refuse(packet, control);
            return Anomaly::no_session;
        }
        fresh = ends.from = {_settings.public_address, mapping->port, ends.from.service};
        if (!rewrite(event, End::source, fresh, control))
            return Anomaly::untranslatable;
    }
    if (inbound) {
        const std::optional<NatTable::Mapping> mapping = enter(event, ends);
        if (!mapping)
            return Anomaly::no_session;
        fresh = mapping->inside;
        if (!rewrite(event, End::destination, fresh, control) ||
            !control.edit(Anchor::link, 0, view(mapping->mac)))
            return Anomaly::untranslatable;
    }
    if (!edit_number(control, Anchor::ip, ipv4_at::ttl, ttl - 1, 1))
        return Anomaly::untranslatable;
    _logged[event.slot] = {fresh.address, fresh.port};
    ++(inbound ? _counters.inbound : _counters.outbound);
    return Anomaly::none;
}

/// Turns the request into its reply.
bool Translator::answer_ping(const Packet &packet, Control &control) const {
    const Mac asker = source_mac(packet.frame.bytes);
    const uint32_t source = packet.ip.be32(ipv4_at::source);
    const uint32_t destination = packet.ip.be32(ipv4_at::destination);
    return control.edit(Anchor::link, 0, view(asker)) &&
           edit_number(control, Anchor::ip, ipv4_at::source, destination, 4) &&
           edit_number(control, Anchor::ip, ipv4_at::destination, source, 4) &&
           edit_number(control, Anchor::ip, ipv4_at::ttl, 64, 1) &&
           edit_number(control, Anchor::transport, 0, echo_reply, 1);
}

std::optional<NatTable::Mapping> Translator::leave(const Event &event, const Ends &ends) {
    const std::lock_guard lock(_shared.mutex);
    _table.advance(event.time);
    auto session = _table.find(_table.by_inside(ends.from), ends.to);
    if (!session && ends.opens)
        session = _table.start(ends.from, ends.to);
    if (!session)
        return std::nullopt;
    NatTable::Mapping &mapping = *(*session)->mapping;
    if (!ends.quote) {
        _table.refresh(*session, false, ends.flags);
        mapping.mac = source_mac(event.packet->frame.bytes);
    }
    return mapping;
}

std::optional<NatTable::Mapping> Translator::enter(const Event &event, const Ends &ends) {
    const std::lock_guard lock(_shared.mutex);
    _table.advance(event.time);
    const auto session = _table.find(_table.by_port(ends.to.service, ends.to.port), ends.from);
    if (!session)
        return std::nullopt;
    if (!ends.quote)
        _table.refresh(*session, true, ends.flags);
    return *(*session)->mapping;
}

bool Translator::has_session(const Packet &inbound, const Ends &ends) {
    const std::lock_guard lock(_shared.mutex);
    _table.advance(inbound.frame.time);
    return _table.find(_table.by_port(ends.to.service, ends.to.port), ends.from).has_value();
}

std::array<uint8_t, 4> Translator::own_address(const Packet &packet) const {
    return bytes_of(is_outbound(packet) ? _settings.gateway : _settings.public_address);
}

void Translator::describe(uint32_t slot, Fields &fields) const {
    if (const auto [address, port] = _logged[slot]; address != 0) {
        fields.text("address", fmt::format("{}", fmt::join(bytes_of(address), ".")));
        fields.number("port", port);
    }
}

} // namespace weir::apps::middlebox
