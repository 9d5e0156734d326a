#include "packet/edit/edit.hh"

#include <functional>
#include <vector>

#include "packet/decode/ip.hh"

namespace weir::packet {
namespace {

std::optional<size_t> checksum_offset(const FlowKey &key) {
    if (key.protocol == protocol::tcp)
        return 16;
    if (key.protocol == protocol::udp)
        return 6;
    return key.is_icmp() ? std::optional<size_t>(2) : std::nullopt;
}

/// A checksum field, and the change in the bytes that it covers.
class Repair {
  public:
    explicit Repair(uint8_t *field) : _field(field) {}

    bool holds(const uint8_t *byte) const {
        return _field && (byte == _field || byte == _field + 1);
    }
    void replace(uint8_t before, uint8_t after, bool is_high_byte) {
        const int shift = is_high_byte ? 8 : 0;
        _change += 0xffff - (before << shift) + (after << shift);
    }
    /// In UDP, zero means that there is no checksum.
    void finish(bool zero_is_special) {
        if (!_field || _change % 0xffff == 0)
            return;
        const uint16_t before = Bytes{_field, 2}.be16(0);
        if (before == 0 && zero_is_special)
            return;
        const auto sum = static_cast<uint16_t>((0xffff - before + _change) % 0xffff);
        const uint16_t after = sum == 0 && !zero_is_special ? 0 : 0xffff - sum;
        _field[0] = after >> 8;
        _field[1] = after & 0xff;
    }

  private:
    uint8_t *_field;
    uint64_t _change = 0;
};

bool is_within(const uint8_t *byte, const uint8_t *first, size_t size) {
    return !std::less()(byte, first) && std::less()(byte, first + size);
}

} // namespace

bool is_in_its_frame(const Packet &packet) {
    return is_within(packet.ip.data, packet.frame.bytes.data, packet.frame.bytes.size);
}

std::optional<size_t> locate_edit(const Packet &packet, Anchor anchor, size_t offset, size_t size) {
    const Bytes frame = packet.frame.bytes;
    // A tunnelled packet cannot be edited, since the tunnel's checksums would need repair too.
    if (packet.tunnels != 0 || !is_in_its_frame(packet))
        return std::nullopt;
    const uint8_t *anchors[] = {frame.data, packet.ip.data, packet.transport.data,
                                packet.payload.data};
    const uint8_t *from = anchors[static_cast<size_t>(anchor)];
    const uint8_t *limit =
        checksum_offset(packet.key) ? packet.payload.end() : packet.transport.data;
    if (from > limit || offset > static_cast<size_t>(limit - from) ||
        size > static_cast<size_t>(limit - from) - offset)
        return std::nullopt;
    return from - frame.data + offset;
}

void repoint(Packet &packet, const uint8_t *copy) {
    const uint8_t *original = packet.frame.bytes.data;
    for (Bytes *view : {&packet.frame.bytes, &packet.ip, &packet.transport, &packet.payload})
        view->data = copy + (view->data - original);
}

void apply_edit(const Packet &packet, uint8_t *frame, size_t at, Bytes bytes) {
    const FlowKey &key = packet.key;
    uint8_t *ip = frame + (packet.ip.data - frame);
    uint8_t *transport = frame + (packet.transport.data - frame);
    const std::optional<size_t> field = checksum_offset(key);

    // With a source route, the transport's checksum covers other addresses than the header's.
    Datagram datagram{};
    std::optional<Fragment> fragment;
    const bool has_pseudo_header =
        read_ip(key.ip_version, packet.ip, packet.ip_length, datagram, fragment) == Anomaly::none &&
        key.protocol != protocol::icmp;
    const size_t ipv4_header = key.ip_version == 4 ? (ip[0] & 0x0f) * 4 : 0;

    Repair header(key.ip_version == 4 ? ip + 10 : nullptr);
    Repair body(field && *field + 2 <= packet.transport.size ? transport + *field : nullptr);
    // The new bytes may be a view of the old ones.
    const std::vector<uint8_t> fresh(bytes.begin(), bytes.end());
    uint8_t *byte = frame + at;
    for (auto next = fresh.begin(); next != fresh.end(); ++next, ++byte) {
        if (header.holds(byte) || body.holds(byte))
            continue;
        if (is_within(byte, ip, ipv4_header))
            header.replace(*byte, *next, (byte - ip) % 2 == 0);
        if (byte >= transport)
            body.replace(*byte, *next, (byte - transport) % 2 == 0);
        for (const uint8_t *address : {datagram.source, datagram.destination})
            if (has_pseudo_header && is_within(byte, address, datagram.address_size()))
                body.replace(*byte, *next, (byte - address) % 2 == 0);
        *byte = *next;
    }
    header.finish(false);
    body.finish(key.protocol == protocol::udp);
}

} // namespace weir::packet
