#include "io/threads/steering.hh"

#include <xxhash.h>

#include "packet/decode/layers.hh"
#include "io/threads/address_hash.hh"

namespace weir::io {
namespace {

constexpr size_t route_count = 1 << 16;

DecodeOptions without_checksums(DecodeOptions options) {
    options.verify_checksums = false;
    return options;
}

uint32_t fold_pair(const FlowKey &key) {
    return fold(key.address[0]) + fold(key.address[1]);
}

uint32_t fold_pair(const Datagram &datagram) {
    return fold(Bytes{datagram.source, datagram.address_size()}) +
           fold(Bytes{datagram.destination, datagram.address_size()});
}

/// Both addresses of TCP in IPv4 without options in Ethernet, whole or in pieces; otherwise empty.
Bytes plain_tcp_addresses(const Frame &frame) {
    const Bytes ip = frame.bytes.after(ethernet_header_size);
    const bool plain = frame.link == link_type::ethernet && ip.size >= ipv4_header_size &&
                       frame.bytes.be16(ether_type_at) == ether_type::ipv4 && ip[0] == 0x45 &&
                       ip[9] == protocol::tcp;
    return plain ? Bytes{ip.data + 12, 8} : Bytes{};
}

uint64_t digest_of(const Datagram &piece, const Fragment &fragment) {
    const uint64_t source = XXH3_64bits_withSeed(piece.source, piece.address_size(), fragment.id);
    return XXH3_64bits_withSeed(piece.destination, piece.address_size(), source);
}

} // namespace

Steering::Steering(const DecodeOptions &options, unsigned threads)
    : _decoder(without_checksums(options)), _threads(threads) {}

void Steering::steer(const std::vector<Frame> &frames, std::vector<uint8_t> &threads) {
    ++_call;
    threads.assign(frames.size(), 0);
    Packet packet;
    for (size_t position = 0; position < frames.size(); ++position) {
        if (const Bytes pair = plain_tcp_addresses(frames[position]); !pair.empty()) {
            threads[position] = thread_of(fold(pair), _threads);
            continue;
        }
        packet.frame = frames[position];
        const Decoded decoded = _decoder.decode(packet);
        if (decoded == Decoded::flow)
            threads[position] = thread_of(fold_pair(packet.key), _threads);
        else if (decoded == Decoded::fragment)
            steer_piece(packet, position, threads);
    }
    if (!_early.empty())
        _early.clear();
}

void Steering::steer_piece(Packet &packet, size_t position, std::vector<uint8_t> &threads) {
    FragmentInfo fragment_info;
    const bool shows_flow = _decoder.fragment_info(packet, fragment_info) == Decoded::flow;
    const auto &[piece, fragment] = fragment_info.outermost;
    const uint8_t shown = thread_of(
        shows_flow ? fold_pair(packet.key) : fold_pair(fragment_info.innermost), _threads);
    threads[position] = shown;
    // TCP and ICMP carry no tunnels, so every fragment gives the same thread.
    if (piece.protocol == protocol::tcp || piece.protocol == protocol::icmp)
        return;

    _routes.resize(route_count);
    const uint64_t digest = digest_of(piece, fragment);
    Route &route = _routes[digest % route_count];
    if (route.digest != digest || route.seen >= route.size)
        route = {digest, 0, UINT32_MAX, shown, _call};
    const uint32_t size = piece.stated_length - piece.header_size;
    route.seen += size;
    if (!fragment.more)
        route.size = fragment.offset + size;

    if (fragment.offset != 0 && route.open_in == _call) {
        _early.emplace(digest, position);
    } else if (route.open_in == _call) {
        route.thread = shown;
        route.open_in = 0;
        while (const auto early = _early.extract(digest))
            threads[early.mapped()] = shown;
    }
    threads[position] = route.thread;
}

} // namespace weir::io
