#include "live/ring.hh"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>

#include <system_error>

namespace weir::live {
namespace {

void check(bool worked, const char *step) {
    if (!worked)
        throw std::system_error(errno, std::generic_category(), std::string("cannot ") + step);
}

template <typename Value>
void set_option(int socket, int name, const Value &value, const char *step,
                int level = SOL_PACKET) {
    check(setsockopt(socket, level, name, &value, sizeof value) == 0, step);
}

bool is_ours(const tpacket_block_desc &block) {
    return __atomic_load_n(&block.hdr.bh1.block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER;
}

sock_fprog view_of(std::vector<sock_filter> &program) {
    return {static_cast<uint16_t>(program.size()), program.data()};
}

void set_filter(int socket, std::vector<sock_filter> program) {
    set_option(socket, SO_ATTACH_FILTER, view_of(program), "set a filter", SOL_SOCKET);
}

// PACKET_IGNORE_OUTGOING has no effect on a fan-out group.
void accept_packets(int socket, bool outbound) {
    if (outbound)
        return set_option(socket, SO_DETACH_FILTER, 0, "set a filter", SOL_SOCKET);
    set_filter(socket, {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, uint32_t(SKF_AD_OFF + SKF_AD_PKTTYPE)),
                        BPF_JUMP(BPF_JMP | BPF_JEQ, PACKET_OUTGOING, 0, 1), BPF_STMT(BPF_RET, 0),
                        BPF_STMT(BPF_RET, UINT32_MAX)});
}

/// The kernel numbers the sockets of a group as they join.
void fan_out(const std::vector<std::unique_ptr<Ring>> &rings, std::vector<sock_filter> program) {
    constexpr const char *step = "share packets among threads";
    const int first = rings.front()->descriptor();
    set_option(first, PACKET_FANOUT, (PACKET_FANOUT_CBPF | PACKET_FANOUT_FLAG_UNIQUEID) << 16,
               step);
    int group = 0;
    socklen_t size = sizeof group;
    check(getsockopt(first, SOL_PACKET, PACKET_FANOUT, &group, &size) == 0, step);
    for (size_t i = 1; i < rings.size(); ++i)
        set_option(rings[i]->descriptor(), PACKET_FANOUT, group, step);
    set_option(first, PACKET_FANOUT_DATA, view_of(program), step);
}

} // namespace

std::vector<std::unique_ptr<Ring>> Ring::open(const Interface &interface,
                                              const RingOptions &options) {
    std::vector<std::unique_ptr<Ring>> rings(options.threads);
    for (std::unique_ptr<Ring> &ring : rings)
        ring = std::make_unique<Ring>(interface, options);
    if (rings.size() > 1)
        fan_out(rings, fanout_program(options.steer, options.threads,
                                      interface.link() == link_type::ethernet));
    // Loopback shows each packet twice: going out, and coming in.
    for (const std::unique_ptr<Ring> &ring : rings)
        accept_packets(ring->descriptor(), options.outbound && !interface.is_loopback());
    return rings;
}

Ring::Ring(const Interface &interface, const RingOptions &options)
    : _socket(socket(AF_PACKET,
                     (interface.keeps_link_header() ? SOCK_RAW : SOCK_DGRAM) | SOCK_CLOEXEC, 0)),
      _link(interface.link()), _has_offloads(interface.keeps_link_header()),
      _split_tcp(options.split_tcp), _block_count(options.size / RingOptions::block_size) {
    check(bool(_socket), errno == EPERM ? "capture without root or CAP_NET_RAW" : "capture");
    const int socket = _socket.get();
    // Until its group is complete, it would get the other threads' packets too.
    set_filter(socket, {BPF_STMT(BPF_RET, 0)});
    set_option(socket, PACKET_VERSION, int{TPACKET_V3}, "make a ring");
    if (_has_offloads)
        set_option(socket, PACKET_VNET_HDR, 1, "ask about offloads");

    tpacket_req3 request{};
    request.tp_block_size = request.tp_frame_size = RingOptions::block_size;
    request.tp_block_nr = request.tp_frame_nr = _block_count;
    request.tp_retire_blk_tov = 1;
    set_option(socket, PACKET_RX_RING, request, "make a ring");

    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_protocol = htons(ETH_P_ALL);
    address.sll_ifindex = interface.index;
    check(bind(socket, reinterpret_cast<sockaddr *>(&address), sizeof address) == 0, "capture");
    if (options.promiscuous)
        set_option(socket, PACKET_ADD_MEMBERSHIP,
                   packet_mreq{interface.index, PACKET_MR_PROMISC, 0, {}}, "be promiscuous");

    void *memory = mmap(nullptr, _block_count * RingOptions::block_size, PROT_READ | PROT_WRITE,
                        MAP_SHARED, socket, 0);
    check(memory != MAP_FAILED, "map a ring");
    // In a child, such as the logs' mender, it would keep the socket open.
    madvise(memory, _block_count * RingOptions::block_size, MADV_DONTFORK);
    _memory = static_cast<uint8_t *>(memory);
}

Ring::~Ring() {
    munmap(_memory, _block_count * RingOptions::block_size);
}

tpacket_block_desc &Ring::block() const {
    return *reinterpret_cast<tpacket_block_desc *>(_memory + _block * RingOptions::block_size);
}

tpacket3_hdr *Ring::next_header() {
    while (_left == 0) {
        if (std::exchange(_packet, nullptr)) {
            __atomic_store_n(&block().hdr.bh1.block_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
            _block = (_block + 1) % _block_count;
        }
        if (!is_ours(block()))
            return nullptr;
        const tpacket_hdr_v1 &head = block().hdr.bh1;
        _packet = reinterpret_cast<uint8_t *>(&block()) + head.offset_to_first_pkt;
        _left = head.num_pkts;
    }
    auto *header = reinterpret_cast<tpacket3_hdr *>(_packet);
    _packet += header->tp_next_offset;
    __builtin_prefetch(_packet);
    --_left;
    ++_taken;
    return header;
}

Offload Ring::read(tpacket3_hdr &header, Frame &frame) const {
    constexpr size_t addresses_size = size_t{2} * ETH_ALEN;
    uint8_t *data = reinterpret_cast<uint8_t *>(&header) + header.tp_mac;
    Offload offload{};
    if (_has_offloads)
        std::memcpy(&offload, data - sizeof offload, sizeof offload);

    // The tag goes back in, over the end of `offload`.
    uint32_t added = 0;
    if ((header.tp_status & TP_STATUS_VLAN_VALID) && _link == link_type::ethernet) {
        const uint16_t tag[] = {htons(header.hv1.tp_vlan_tpid), htons(header.hv1.tp_vlan_tci)};
        added = sizeof tag;
        data -= added;
        std::memmove(data, data + added, addresses_size);
        std::memcpy(data + addresses_size, tag, added);
        offload.checksum_start += added;
    }
    frame = {{data, header.tp_snaplen + added},
             header.tp_sec * second + header.tp_nsec,
             header.tp_len + added,
             _link};
    return offload;
}

bool Ring::next(Frame &frame) {
    if (_splitter.next(frame))
        return true;
    tpacket3_hdr *header = next_header();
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
    // A block is given back only when the next is looked for.
    return _packet || is_ours(block());
}

void Ring::clear_error() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(_socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
}

// Reading the kernel's counters resets them.
void Ring::poll_statistics() {
    tpacket_stats_v3 statistics{};
    socklen_t size = sizeof statistics;
    getsockopt(_socket.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
    _stored += statistics.tp_packets - statistics.tp_drops;
    _drops += statistics.tp_drops;
}

uint64_t Ring::drops() {
    poll_statistics();
    return _drops;
}

uint64_t Ring::unread() {
    poll_statistics();
    return _stored - _taken;
}

} // namespace weir::live
