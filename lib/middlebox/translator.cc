#include "middlebox/translator.hh"

#include <fmt/format.h>

#include "decode/checksum.hh"
#include "middlebox/rewrite.hh"

namespace weir::middlebox {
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

} // namespace

Translator::Translator(const NatOptions &settings, const Options &options, NatCounters &counters)
    : _settings(settings), _counters(counters), _table(settings.ports, options),
      _logged(options.flows.capacity) {}

void Translator::handle(const Event &event, Control &control) {
    if (control.dropping())
        return;
    const Frame &frame = event.packet->frame;
    const bool is_ethernet = frame.link == link_type::ethernet && frame.bytes.size >= ethernet_size;
    const uint16_t type = is_ethernet ? frame.bytes.be16(ethernet_size - 2) : 0;
    if (type == arp_type)
        return;
    if (type != ether_type::ipv4 || !event.flow || !is_forwardable(*event.packet)) {
        ++_counters.untranslatable;
        return control.drop_packet();
    }
    _table.advance(event.time);
    if (!forward(event, control))
        control.drop_packet();
    _counters.mappings = _table.mappings();
    _counters.sessions = _table.sessions();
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

bool Translator::forward(const Event &event, Control &control) {
    const Packet &packet = *event.packet;
    const uint32_t destination = packet.ip.be32(ipv4_at::destination);
    const bool outbound = _settings.inside.contains(source_in(packet.ip));
    const bool inbound = destination == _settings.public_address; // both, for a hairpin
    std::optional<Ends> ends = ends_of(packet);
    const bool is_ping = ends && ends->opens && ends->from.service == Service::icmp;
    if (outbound && is_ping && (inbound || destination == _settings.gateway))
        return answer_ping(packet, control);
    if (!ends || (outbound && _settings.is_inside(destination))) {
        ++_counters.untranslatable;
        return false;
    }
    if (!outbound && (!inbound || is_ping)) {
        ++_counters.unsolicited;
        return false;
    }

    const uint8_t ttl = packet.ip[ipv4_at::ttl];
    if (ttl <= 1) {
        ++_counters.expired;
        if (outbound || _table.find(_table.by_port(ends->to.service, ends->to.port), ends->from))
            complain(packet, time_exceeded, control);
        return false;
    }
    Endpoint fresh{};
    if (outbound) {
        const NatTable::Mapping *mapping = leave(packet, *ends, control);
        if (!mapping)
            return false;
        fresh = ends->from = {_settings.public_address, mapping->port, ends->from.service};
        if (!rewrite(event, End::source, fresh, control))
            return false;
    }
    if (inbound) {
        const NatTable::Mapping *mapping = enter(*ends);
        if (!mapping)
            return false;
        fresh = mapping->inside;
        if (!rewrite(event, End::destination, fresh, control) ||
            !control.edit(Anchor::link, 0, view(mapping->mac)))
            return false;
    }
    _logged[event.slot] = {fresh.address, fresh.port};
    ++(inbound ? _counters.inbound : _counters.outbound);
    return edit_number(control, Anchor::ip, ipv4_at::ttl, ttl - 1, 1);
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

const NatTable::Mapping *Translator::leave(const Packet &packet, const Ends &ends,
                                           Control &control) {
    auto session = _table.find(_table.by_inside(ends.from), ends.to);
    if (!session && !ends.opens) {
        ++_counters.unsolicited;
        // Otherwise a connection that has lost its session would hang until it timed out.
        if (packet.key.protocol == protocol::tcp)
            _responder.refuse(packet, control);
        return nullptr;
    }
    if (!session)
        session = _table.start(ends.from, ends.to);
    if (!session) {
        ++_counters.exhausted;
        complain(packet, prohibited, control);
        return nullptr;
    }
    NatTable::Mapping *mapping = (*session)->mapping;
    if (!ends.quote) {
        _table.refresh(*session, false, ends.flags);
        mapping->mac = source_mac(packet.frame.bytes);
    }
    return mapping;
}

const NatTable::Mapping *Translator::enter(const Ends &ends) {
    const auto session = _table.find(_table.by_port(ends.to.service, ends.to.port), ends.from);
    if (!session) {
        ++_counters.unsolicited;
        return nullptr;
    }
    if (!ends.quote)
        _table.refresh(*session, true, ends.flags);
    return (*session)->mapping;
}

void Translator::complain(const Packet &packet, IcmpMessage message, Control &control) {
    const bool from_inside = _settings.inside.contains(source_in(packet.ip));
    const auto source = bytes_of(from_inside ? _settings.gateway : _settings.public_address);
    _responder.complain(packet, message, view(source), control);
}

void Translator::describe(uint32_t slot, Fields &fields) const {
    if (const auto [address, port] = _logged[slot]; address != 0) {
        fields.text("address", fmt::format("{}", fmt::join(bytes_of(address), ".")));
        fields.number("port", port);
    }
}

} // namespace weir::middlebox
