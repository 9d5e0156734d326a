#include "apps/middlebox/fragments.hh"

#include <algorithm>
#include <utility>

#include "packet/decode/flow_key.hh"
#include "packet/decode/layers.hh"
#include "packet/decode/transport.hh"
#include "packet/edit/envelope.hh"

namespace weir::apps::middlebox {
namespace {

constexpr uint8_t fragment_header = 44;

/// Makes no-operations of the options that only the first piece carries.
void blank_uncopied_options(uint8_t *header, size_t size) {
    constexpr uint8_t end_of_options = 0, no_operation = 1, copied = 0x80;
    for (size_t at = ipv4_header_size; at + 1 < size && header[at] != end_of_options;) {
        const size_t length =
            header[at] == no_operation ? 1 : std::clamp<size_t>(header[at + 1], 2, size - at);
        if ((header[at] & copied) == 0)
            std::fill_n(header + at, length, no_operation);
        at += length;
    }
}

/// The size of the headers that every piece repeats, and where IPv6 names what follows them.
std::pair<size_t, size_t> repeated_part(Bytes ip) {
    constexpr uint8_t hop_by_hop = 0, routing = 43, destination = 60;
    if (ip[0] >> 4 == 4)
        return {(ip[0] & 0x0f) * 4, 0};
    std::pair<size_t, size_t> part{ipv6_header_size, 6};
    for (auto [size, next_at] = part; size + 2 <= ip.size;) {
        const uint8_t type = ip[next_at];
        if (type != hop_by_hop && type != routing && type != destination)
            break;
        next_at = size;
        size += 8 + 8 * ip[size + 1];
        if (type != destination && size <= ip.size)
            part = {size, next_at};
    }
    return part;
}

/// Emits the frame in pieces that each carry `step` bytes, a multiple of eight, or what is left.
void cut(Bytes frame, const Link &link, size_t step, uint32_t id, const Emit &emit) {
    const Bytes ip = frame.after(link.size);
    const auto [repeated, next_at] = repeated_part(ip);
    const Bytes headers = frame.first(link.size + repeated);
    const Bytes data = ip.after(repeated);
    Buffer piece;
    for (size_t offset = 0; offset < data.size; offset += step) {
        const bool more = offset + step < data.size;
        piece.assign(headers.begin(), headers.end());
        if (link.ip_version() == 6)
            piece.insert(piece.end(), {ip[next_at], 0, 0, 0, 0, 0, 0, 0});
        append(piece, data.after(offset).first(step));

        uint8_t *header = &piece[link.size];
        const size_t length = piece.size() - link.size;
        if (link.ip_version() == 6) {
            header[next_at] = fragment_header;
            put16(header + 4, length - ipv6_header_size);
            put16(header + repeated + 2, offset | more);
            put32(header + repeated + 4, id);
        } else {
            if (offset != 0)
                blank_uncopied_options(header, repeated);
            put16(header + ipv4_at::length, length);
            put16(header + ipv4_at::fragment,
                  (ip.be16(ipv4_at::fragment) + offset / 8) | (more ? more_fragments : 0));
            seal_ipv4(header);
        }
        emit(view(piece));
    }
}

} // namespace

std::optional<FragmentFrame> read_fragment(Bytes frame) {
    const Link link = read_link(frame);
    const Bytes ip = frame.after(link.size);
    Datagram datagram;
    std::optional<Fragment> fragment;
    if (link.ip_version() == 0 ||
        read_ip(link.ip_version(), ip, ip.size, datagram, fragment) != Anomaly::none || !fragment)
        return std::nullopt;
    return FragmentFrame{link, datagram, *fragment};
}

Joiner::Result Joiner::add(Bytes frame, const FragmentFrame &piece, Time now) {
    const auto &[link, datagram, fragment] = piece;
    const uint32_t size = datagram.body_length();
    if (datagram.length != datagram.stated_length || (fragment.more && size == 0) ||
        !fits_length_field(datagram.version, fragment.repeated_size + fragment.offset + size))
        return {Anomaly::bad_fragment, {}};
    _defragmenter.expire(now);
    const Defragmenter::Result result = _defragmenter.add(datagram, fragment, link.tags, {1}, now);
    if (!result.whole)
        return {result.refusal, {}};
    if (result.whole->tally.conflict)
        return {Anomaly::fragment_conflict, {}};

    Buffer whole(frame.data, frame.data + link.size);
    append(whole, result.whole->view());
    if (datagram.version == 4) {
        // Clear the flags, including "don't fragment". The datagram will be split again, so no MTU
        // check on the way must refuse it for its joined size.
        put16(&whole[link.size + ipv4_at::fragment], 0);
        seal_ipv4(&whole[link.size]);
    }
    const uint32_t pieces = std::min<uint32_t>(result.whole->tally.frames, UINT16_MAX);
    return {Anomaly::none, std::move(whole), static_cast<uint16_t>(pieces)};
}

Buffer stand_in_for(const Defragmenter::Loss &loss) {
    constexpr size_t tcp_words_at = 12;
    const FlowKey &key = loss.key;
    const bool is_ipv6 = key.ip_version == 6;
    const bool has_ports = knows_ports(key);
    // With ports it is a whole datagram, and without them a later piece of one.
    Buffer body(tcp_header_size);
    if (has_ports) {
        put16(&body[0], key.port[loss.sender]);
        put16(&body[2], key.port[loss.sender ^ 1]);
        if (key.protocol == protocol::tcp)
            body[tcp_words_at] = tcp_header_size / 4 << 4;
        else if (key.protocol == protocol::udp)
            put16(&body[4], udp_header_size);
    } else if (is_ipv6) {
        body[0] = key.protocol;
        put16(&body[2], 8);
    }

    Buffer frame(ethernet_header_size);
    put16(&frame[ether_type_at], is_ipv6 ? ether_type::ipv6 : ether_type::ipv4);
    const size_t address_size = is_ipv6 ? 16 : 4;
    append_ip_header(frame, {key.address[loss.sender].data(), address_size},
                     {key.address[loss.sender ^ 1].data(), address_size},
                     is_ipv6 && !has_ports ? fragment_header : key.protocol, body.size());
    if (!is_ipv6 && !has_ports) {
        put16(&frame[ethernet_header_size + ipv4_at::fragment], 1);
        seal_ipv4(&frame[ethernet_header_size]);
    }
    append(frame, view(body));
    return frame;
}

void split(Bytes frame, uint16_t pieces, uint32_t id, const Emit &emit) {
    const Link link = read_link(frame);
    const Bytes ip = frame.after(link.size);
    if (link.ip_version() == 0 || ip.size < ipv4_header_size || ip[0] >> 4 != link.ip_version())
        return emit(frame);
    const size_t repeated = repeated_part(ip).first;
    const size_t data_size = ip.after(repeated).size;
    const size_t step = ((data_size + pieces - 1) / pieces + 7) / 8 * 8;
    if (step >= data_size || repeated < ipv4_header_size)
        return emit(frame);
    cut(frame, link, step, id, emit);
}

bool fragment(Bytes frame, size_t mtu, const Emit &emit) {
    const Link link = read_link(frame);
    const Bytes ip = frame.after(link.size);
    if (link.ip_version() != 4 || ip.size < ipv4_header_size || ip[0] >> 4 != 4)
        return false;
    const size_t header_size = repeated_part(ip).first;
    const size_t length = ip.be16(ipv4_at::length);
    const uint16_t flags = ip.be16(ipv4_at::fragment);
    const size_t offset = (flags & fragment_offset_mask) * size_t{8};
    if ((flags & dont_fragment) != 0 || header_size < ipv4_header_size || length <= header_size ||
        length > ip.size || offset + length > UINT16_MAX || mtu < header_size + 8)
        return false;
    cut(frame.first(link.size + length), link, (mtu - header_size) / 8 * 8, 0, emit);
    return true;
}

} // namespace weir::apps::middlebox
