#include "middlebox/fragments.hh"

namespace weir::middlebox {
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

} // namespace

std::optional<Piecemeal> read_fragment(Bytes frame) {
    const Link link = read_link(frame);
    const Bytes ip = frame.after(link.size);
    Datagram datagram;
    std::optional<Fragment> fragment;
    if (link.ip_version() == 0 ||
        read_ip(link.ip_version(), ip, ip.size, datagram, fragment) != Anomaly::none || !fragment)
        return std::nullopt;
    return Piecemeal{link, datagram, *fragment};
}

std::optional<Joiner::Joined> Joiner::add(Bytes frame, const Piecemeal &piece, Time now) {
    const auto &[link, datagram, fragment] = piece;
    const uint32_t size = datagram.body_length();
    if (datagram.length != datagram.stated_length || (fragment.more && size == 0) ||
        !fits_length_field(datagram.version, fragment.repeated_size + fragment.offset + size)) {
        ++_losses;
        return std::nullopt;
    }
    const Defragmenter::Result result = _defragmenter.add(datagram, fragment, link.tags, {1}, now);
    const Defragmenter::Losses lost = _defragmenter.take_losses();
    const bool disagree = result.whole && result.whole->carriage.conflict;
    _losses += lost.timed_out + lost.evicted + (disagree || result.refusal != Anomaly::none);
    if (!result.whole || disagree)
        return std::nullopt;

    const uint32_t pieces = std::min<uint32_t>(result.whole->carriage.frames, UINT16_MAX);
    Joined joined{{frame.data, frame.data + link.size}, static_cast<uint16_t>(pieces)};
    append(joined.frame, result.whole->view());
    return joined;
}

void split(Bytes frame, uint16_t pieces, uint32_t id, const std::function<void(Bytes)> &emit) {
    const Link link = read_link(frame);
    const Bytes ip = frame.after(link.size);
    if (link.ip_version() == 0 || ip.size < ipv4_header_size || ip[0] >> 4 != link.ip_version())
        return emit(frame);
    const auto [repeated, next_at] = repeated_part(ip);
    const Bytes headers = frame.first(link.size + repeated);
    const Bytes data = ip.after(repeated);
    const size_t step = ((data.size + pieces - 1) / pieces + 7) / 8 * 8;
    if (step >= data.size || repeated < ipv4_header_size)
        return emit(frame);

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
            put16(header + ipv4_at::fragment, ip.be16(ipv4_at::fragment) | more << 13 | offset / 8);
            seal_ipv4(header);
        }
        emit(view(piece));
    }
}

} // namespace weir::middlebox
