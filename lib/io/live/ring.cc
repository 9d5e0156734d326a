#include "io/live/ring.hh"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/epoll.h>

#include <cstring>
#include <system_error>

#include "io/live/interface_link.hh"

namespace weir::io::live {
namespace {

constexpr uint32_t large_block = 256 << 10;
constexpr uint32_t small_block = 32 << 10;
/// Above a jumbo frame, and two still fit into a small block.
constexpr uint32_t longest_short_frame = 16'000;
constexpr uint32_t short_age_msec = 1;
constexpr uint32_t long_age_msec = 16;

Geometry geometry_of(const RingOptions &options) {
    return options.low_latency ? Geometry{options.size, small_block, short_age_msec}
                               : Geometry{options.size, large_block, long_age_msec};
}

File watch_edges(std::initializer_list<int> descriptors) {
    File watcher(epoll_create1(EPOLL_CLOEXEC));
    for (const int descriptor : descriptors) {
        epoll_event event{EPOLLIN | EPOLLET, {}};
        if (!watcher || epoll_ctl(watcher.get(), EPOLL_CTL_ADD, descriptor, &event) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot watch a ring");
    }
    return watcher;
}

} // namespace

std::vector<std::unique_ptr<Ring>> Ring::open(const NetworkInterface &interface,
                                              const RingOptions &options) {
    std::vector<std::unique_ptr<Ring>> rings(options.threads);
    std::vector<BlockRing *> frames, long_frames;
    for (std::unique_ptr<Ring> &ring : rings) {
        ring = std::make_unique<Ring>(interface, options);
        frames.push_back(&ring->_frames);
        if (ring->_long_frames)
            long_frames.push_back(&*ring->_long_frames);
    }
    const bool is_ethernet = link_of(interface) == link_type::ethernet;
    for (const std::vector<BlockRing *> &group : {frames, long_frames})
        if (group.size() > 1)
            BlockRing::fan_out(group, fanout_program(options.steer, options.threads, is_ethernet));

    // Loopback shows each packet twice: going out, and coming in.
    const bool outbound = options.outbound && !interface.is_loopback();
    for (BlockRing *ring : long_frames)
        ring->accept(outbound, longest_short_frame + 1, UINT32_MAX);
    for (BlockRing *ring : frames)
        ring->accept(outbound, 0, long_frames.empty() ? UINT32_MAX : longest_short_frame);
    return rings;
}

Ring::Ring(const NetworkInterface &interface, const RingOptions &options)
    : _frames(interface, geometry_of(options), options.promiscuous), _link(link_of(interface)),
      _has_offloads(keeps_link_header(interface)), _split_tcp(options.split_tcp) {
    if (options.low_latency) {
        const Geometry geometry{options.size / 2, large_block, short_age_msec};
        const BlockRing &long_frames = _long_frames.emplace(interface, geometry, false);
        _either = watch_edges({_frames.descriptor(), long_frames.descriptor()});
    }
}

/// Null if there is no packet, or if an older one may lie in a block that is still open.
BlockRing *Ring::ring_with_oldest() {
    const tpacket3_hdr *first = _frames.front();
    if (!_long_frames)
        return first ? &_frames : nullptr;
    const tpacket3_hdr *first_long = _long_frames->front();
    if (first && first_long)
        return time_of(*first) <= time_of(*first_long) ? &_frames : &*_long_frames;
    if (first)
        return _long_frames->may_hold_older(time_of(*first)) ? nullptr : &_frames;
    return first_long && !_frames.may_hold_older(time_of(*first_long)) ? &*_long_frames : nullptr;
}

tpacket3_hdr *Ring::take_header() {
    BlockRing *ring = ring_with_oldest();
    if (!ring && _long_frames && (_frames.front() || _long_frames->front())) {
        // One ring's packet must wait for the other ring's open block. Clear the pending epoll
        // events, so that the thread can sleep meanwhile.
        epoll_event events[2];
        epoll_wait(_either.get(), events, std::size(events), 0);
        ring = ring_with_oldest();
    }
    if (!ring)
        return nullptr;
    tpacket3_hdr *header = ring->front();
    ring->pop();
    return header;
}

Offload Ring::read(tpacket3_hdr &header, Frame &frame) const {
    constexpr size_t addresses_size = size_t{2} * ETH_ALEN;
    uint8_t *data = reinterpret_cast<uint8_t *>(&header) + header.tp_mac;
    Offload offload{};
    if (_has_offloads)
        std::memcpy(&offload, data - sizeof offload, sizeof offload);

    // Put back the VLAN tag that the kernel stripped. The MAC addresses move into the space of the
    // offload header, which has been read already.
    uint32_t added = 0;
    if ((header.tp_status & TP_STATUS_VLAN_VALID) && _link == link_type::ethernet) {
        const uint16_t tag[] = {htons(header.hv1.tp_vlan_tpid), htons(header.hv1.tp_vlan_tci)};
        added = sizeof tag;
        data -= added;
        std::memmove(data, data + added, addresses_size);
        std::memcpy(data + addresses_size, tag, added);
        offload.checksum_start += added;
    }
    frame = {{data, header.tp_snaplen + added}, time_of(header), header.tp_len + added, _link};
    return offload;
}

bool Ring::next(Frame &frame) {
    if (_splitter.next(frame))
        return true;
    tpacket3_hdr *header = take_header();
    if (!header)
        return false;
    const Offload offload = read(*header, frame);
    if ((offload.merges_udp() || (_split_tcp && offload.merges_tcp())) &&
        _splitter.start(frame, offload))
        return _splitter.next(frame);
    if (offload.flags & Offload::needs_checksum)
        finish_checksum(frame, offload);
    return true;
}

bool Ring::has_more() const {
    return _frames.has_more() || (_long_frames && _long_frames->has_more());
}

void Ring::clear_error() {
    _frames.clear_error();
    if (_long_frames)
        _long_frames->clear_error();
}

Losses Ring::losses() {
    Losses sum = _frames.losses();
    return _long_frames ? sum += _long_frames->losses() : sum;
}

uint64_t Ring::unread() {
    return _frames.unread() + (_long_frames ? _long_frames->unread() : 0);
}

} // namespace weir::io::live
