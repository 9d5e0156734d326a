#include "io/live/offload.hh"

#include <netinet/in.h>

#include "packet/decode/checksum.hh"
#include "packet/decode/transport.hh"
#include "weir/tcp.hh"

namespace weir::io::live {
namespace {

constexpr size_t tcp_checksum_at = 16;
constexpr size_t udp_checksum_at = 6;
constexpr size_t gre_checksum_at = 4;
constexpr size_t sctp_checksum_at = 8;

void put16(uint8_t *at, uint16_t value) {
    value = htons(value);
    std::memcpy(at, &value, sizeof value);
}

void put32(uint8_t *at, uint32_t value) {
    put16(at, value >> 16);
    put16(at + 2, value);
}

/// To UDP, a checksum of zero means none.
void put_checksum(uint8_t *header, size_t offset, uint16_t sum) {
    put16(header + offset, sum == 0 && offset == udp_checksum_at ? 0xffff : sum);
}

/// SCTP's checksum (RFC 9260), which is stored with its lowest byte first.
uint32_t crc32c(Bytes bytes) {
    static constexpr auto table = [] {
        std::array<uint32_t, 256> remainders{};
        for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
            uint32_t remainder = byte;
            for (int bit = 0; bit < 8; ++bit)
                remainder = remainder >> 1 ^ (remainder & 1 ? 0x82f6'3b78 : 0);
            remainders[byte] = remainder;
        }
        return remainders;
    }();
    uint32_t crc = UINT32_MAX;
    for (const uint8_t byte : bytes)
        crc = crc >> 8 ^ table[(crc ^ byte) & 0xff];
    return ~crc;
}

DecodeOptions to_depth(uint32_t tunnels) {
    DecodeOptions options;
    options.tunnel_depth = tunnels;
    return options;
}

} // namespace

void finish_checksum(const Frame &frame, const Offload &offload) {
    const Bytes covered = frame.bytes.after(offload.checksum_start);
    // The kernel flags an SCTP packet in the same way, but that needs a CRC32c.
    const bool is_sctp = offload.checksum_offset == sctp_checksum_at;
    if (offload.checksum_offset + (is_sctp ? 4U : 2U) > covered.size ||
        frame.bytes.size < frame.wire_length)
        return;
    auto *header = const_cast<uint8_t *>(covered.data);
    if (!is_sctp)
        return put_checksum(header, offload.checksum_offset, internet_checksum(covered));
    put32(header + sctp_checksum_at, 0);
    put32(header + sctp_checksum_at, __builtin_bswap32(crc32c(covered)));
}

Splitter::Splitter() : _outer_decoder(to_depth(0)), _inner_decoder(to_depth(1)) {}

bool Splitter::start(const Frame &frame, const Offload &offload) {
    const auto is_the_merged = [&](const Packet &level) {
        return level.key.protocol == (offload.merges_tcp() ? protocol::tcp : protocol::udp) &&
               (!(offload.flags & Offload::needs_checksum) ||
                level.transport.data == frame.bytes.data + offload.checksum_start);
    };
    _outer.frame = frame;
    if (frame.bytes.size < frame.wire_length || offload.segment_size == 0 ||
        _outer_decoder.decode(_outer) != Decoded::flow)
        return false;
    _inner = _outer;
    if (!is_the_merged(_inner) &&
        (_inner_decoder.decode(_inner) != Decoded::flow || !is_the_merged(_inner)))
        return false;
    _rest = _inner.payload;
    _segment_size = offload.segment_size;
    _count = 0;
    return !_rest.empty();
}

bool Splitter::cut(Frame &segment) {
    const Bytes part = _rest.first(_segment_size);
    _rest = _rest.after(part.size);
    _bytes.assign(_outer.frame.bytes.data, _inner.payload.data);
    _bytes.insert(_bytes.end(), part.begin(), part.end());

    if (_inner.key.protocol == protocol::tcp) {
        constexpr uint8_t cwr = 0x80;
        uint8_t *tcp = copy_of(_inner.transport);
        put32(tcp + 4, _inner.transport.be32(4) + _count * _segment_size);
        tcp[13] &= ~((_rest.empty() ? 0 : tcp_flag::fin | tcp_flag::psh) | (_count == 0 ? 0 : cwr));
    }
    repair_transport(_inner);
    repair_ip(_inner);
    if (_inner.tunnels != 0) {
        repair_transport(_outer);
        repair_ip(_outer);
    }
    ++_count;
    segment = _outer.frame;
    segment.bytes = {_bytes.data(), _bytes.size()};
    segment.wire_length = _bytes.size();
    return true;
}

void Splitter::repair_ip(const Packet &level) {
    uint8_t *ip = copy_of(level.ip);
    const size_t length = rest_from(ip).size;
    if (level.key.ip_version == 6)
        return put16(ip + 4, length - ipv6_header_size);
    put16(ip + 2, length);
    put16(ip + 4, level.ip.be16(4) + _count);
    put16(ip + 10, 0);
    put16(ip + 10, internet_checksum({ip, (ip[0] & 0x0fU) * 4}));
}

void Splitter::repair_transport(const Packet &level) {
    const FlowKey &key = level.key;
    uint8_t *header = copy_of(level.transport);
    const Bytes covered = rest_from(header);
    InternetChecksum sum;
    size_t offset = gre_checksum_at;
    if (key.has_ports()) {
        offset = key.protocol == protocol::tcp ? tcp_checksum_at : udp_checksum_at;
        sum.add_pseudo_header({key.address[0].data(), sizeof(Address)},
                              {key.address[1].data(), sizeof(Address)}, key.protocol, covered.size);
    } else if (key.protocol != IPPROTO_GRE || !(header[0] & 0x80)) {
        return;
    }
    if (key.protocol == protocol::udp) {
        put16(header + 4, covered.size);
        if (covered.be16(offset) == 0 && level.tunnels < _inner.tunnels) // no tunnel checksum
            return;
    }
    put16(header + offset, 0);
    put_checksum(header, offset, sum.add(covered).value());
}

} // namespace weir::io::live
