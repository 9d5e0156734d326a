#include "io/live/block_ring.hh"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/mman.h>

#include <string>
#include <system_error>
#include <utility>

#include "io/live/interface_link.hh"

namespace weir::io::live {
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

/// The kernel counts while it fills the block.
uint32_t packets_in(const tpacket_block_desc &block) {
    return __atomic_load_n(&block.hdr.bh1.num_pkts, __ATOMIC_ACQUIRE);
}

tpacket3_hdr *header_at(void *base, uint32_t offset) {
    return reinterpret_cast<tpacket3_hdr *>(static_cast<uint8_t *>(base) + offset);
}

sock_fprog view_of(std::vector<sock_filter> &program) {
    return {static_cast<uint16_t>(program.size()), program.data()};
}

void set_filter(int socket, std::vector<sock_filter> program) {
    set_option(socket, SO_ATTACH_FILTER, view_of(program), "set a filter", SOL_SOCKET);
}

} // namespace

Time time_of(const tpacket3_hdr &header) {
    return header.tp_sec * second + header.tp_nsec;
}

BlockRing::BlockRing(const NetworkInterface &interface, Geometry geometry, bool promiscuous)
    : _socket(socket(AF_PACKET,
                     (keeps_link_header(interface) ? SOCK_RAW : SOCK_DGRAM) | SOCK_CLOEXEC, 0)),
      _block_size(geometry.block_size), _block_count(geometry.size / geometry.block_size) {
    check(bool(_socket), errno == EPERM ? "capture without root or CAP_NET_RAW" : "capture");
    const int socket = _socket.get();
    // Drop everything for now. Until its fan-out group is complete, the socket would get the other
    // threads' packets too.
    set_filter(socket, {BPF_STMT(BPF_RET, 0)});
    set_option(socket, PACKET_VERSION, int{TPACKET_V3}, "make a ring");
    if (keeps_link_header(interface))
        set_option(socket, PACKET_VNET_HDR, 1, "ask about offloads");

    tpacket_req3 request{};
    request.tp_block_size = request.tp_frame_size = _block_size;
    request.tp_block_nr = request.tp_frame_nr = _block_count;
    request.tp_retire_blk_tov = geometry.age_msec;
    set_option(socket, PACKET_RX_RING, request, "make a ring");

    sockaddr_ll address{};
    address.sll_family = AF_PACKET;
    address.sll_protocol = htons(ETH_P_ALL);
    address.sll_ifindex = interface.index;
    check(bind(socket, reinterpret_cast<sockaddr *>(&address), sizeof address) == 0, "capture");
    if (promiscuous)
        set_option(socket, PACKET_ADD_MEMBERSHIP,
                   packet_mreq{interface.index, PACKET_MR_PROMISC, 0, {}}, "be promiscuous");

    void *memory =
        mmap(nullptr, _block_count * _block_size, PROT_READ | PROT_WRITE, MAP_SHARED, socket, 0);
    check(memory != MAP_FAILED, "map a ring");
    // A child process that inherited the mapping would keep the socket open.
    madvise(memory, _block_count * _block_size, MADV_DONTFORK);
    _memory = static_cast<uint8_t *>(memory);
}

BlockRing::~BlockRing() {
    munmap(_memory, _block_count * _block_size);
}

// The kernel numbers the sockets of a group as they join.
void BlockRing::fan_out(const std::vector<BlockRing *> &rings, std::vector<sock_filter> program) {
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

// Outgoing packets are refused by a filter, since PACKET_IGNORE_OUTGOING has no effect on a fan-out
// group.
void BlockRing::accept(bool outbound, uint32_t shortest, uint32_t longest) {
    if (outbound && shortest == 0 && longest == UINT32_MAX)
        return set_option(descriptor(), SO_DETACH_FILTER, 0, "set a filter", SOL_SOCKET);
    const uint32_t refused_type = outbound ? UINT32_MAX : PACKET_OUTGOING;
    set_filter(descriptor(),
               {BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0), BPF_JUMP(BPF_JMP | BPF_JGE, shortest, 0, 3),
                BPF_JUMP(BPF_JMP | BPF_JGT, longest, 2, 0),
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, uint32_t(SKF_AD_OFF + SKF_AD_PKTTYPE)),
                BPF_JUMP(BPF_JMP | BPF_JEQ, refused_type, 0, 1), BPF_STMT(BPF_RET, 0),
                BPF_STMT(BPF_RET, UINT32_MAX)});
}

tpacket_block_desc &BlockRing::block() const {
    return *reinterpret_cast<tpacket_block_desc *>(_memory + _block * _block_size);
}

tpacket3_hdr *BlockRing::front() {
    for (;;) {
        while (_left == 0) {
            if (std::exchange(_packet, nullptr)) {
                block().hdr.bh1.num_pkts = 0;
                __atomic_store_n(&block().hdr.bh1.block_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
                _block = (_block + 1) % _block_count;
            }
            if (!is_ours(block()))
                return nullptr;
            _packet = header_at(&block(), block().hdr.bh1.offset_to_first_pkt);
            _left = packets_in(block());
        }
        if (_packet->tp_status & TP_STATUS_USER)
            return _packet;
        // The kernel takes a slot before it finds that it cannot describe a frame's offloads. It
        // counts a drop, and leaves all but the status and the link to the next slot unwritten.
        ++_losses.undescribed;
        advance();
    }
}

void BlockRing::advance() {
    _packet = header_at(_packet, _packet->tp_next_offset);
    __builtin_prefetch(_packet);
    --_left;
}

void BlockRing::pop() {
    advance();
    ++_taken;
}

// A finished block goes back to the kernel only in the next `front`, so until then this is true.
bool BlockRing::has_more() const {
    return _packet || packets_in(block()) != 0;
}

// A header that the kernel has not written yet still has an older time, from the previous pass
// through the ring, so it gives the safe answer.
bool BlockRing::may_hold_older(Time time) const {
    return packets_in(block()) != 0 &&
           time_of(*header_at(&block(), block().hdr.bh1.offset_to_first_pkt)) <= time;
}

void BlockRing::clear_error() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(_socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
}

// Reading the kernel's counters resets them.
void BlockRing::poll_statistics() {
    tpacket_stats_v3 statistics{};
    socklen_t size = sizeof statistics;
    getsockopt(_socket.get(), SOL_PACKET, PACKET_STATISTICS, &statistics, &size);
    _stored += statistics.tp_packets - statistics.tp_drops;
    _losses.drops += statistics.tp_drops;
}

Losses BlockRing::losses() {
    poll_statistics();
    return _losses;
}

uint64_t BlockRing::unread() {
    poll_statistics();
    return _stored - _taken;
}

} // namespace weir::io::live
