#include "engine/event/bpf_scope.hh"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <pcap/pcap.h>

#include <array>
#include <stdexcept>

namespace weir::engine {
namespace {

/// How much of the first packet, from its transport header on, a filter can see.
constexpr size_t visible_bytes = 256;
constexpr size_t max_size = sizeof(ip) + MAX_IPOPTLEN + visible_bytes;

template <typename Header>
size_t write(const Header &header, uint8_t *out) {
    std::memcpy(out, &header, sizeof header);
    return sizeof header;
}

size_t write_ip_header(const Flow &flow, const Packet &first, size_t length, uint8_t *out) {
    if (flow.key.ip_version == 4) {
        auto header = first.ip.load<ip>(0);
        const Bytes options = first.ip.first(header.ip_hl * 4).after(sizeof header);
        header.ip_len = htons(sizeof header + options.size + length);
        header.ip_off &= htons(IP_DF);
        header.ip_p = flow.key.protocol;
        std::memcpy(&header.ip_src, flow.source(to_server).data(), sizeof header.ip_src);
        std::memcpy(&header.ip_dst, flow.destination(to_server).data(), sizeof header.ip_dst);
        std::copy(options.begin(), options.end(), out + sizeof header);
        return write(header, out) + options.size;
    }
    auto header = first.ip.load<ip6_hdr>(0);
    header.ip6_plen = htons(length);
    header.ip6_nxt = flow.key.protocol;
    std::memcpy(&header.ip6_src, flow.source(to_server).data(), sizeof header.ip6_src);
    std::memcpy(&header.ip6_dst, flow.destination(to_server).data(), sizeof header.ip6_dst);
    return write(header, out);
}

} // namespace

BpfScope::BpfScope(const std::string &expression)
    : _program(new bpf_program{}, [](bpf_program *program) {
          pcap_freecode(program);
          delete program;
      }) {
    const std::unique_ptr<pcap_t, void (*)(pcap_t *)> compiler(pcap_open_dead(DLT_RAW, max_size),
                                                               pcap_close);
    if (pcap_compile(compiler.get(), _program.get(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) !=
        0)
        throw std::invalid_argument("bad SCOPE '" + expression +
                                    "': " + pcap_geterr(compiler.get()));
}

bool BpfScope::operator()(const Flow &flow, const Packet &first) const {
    std::array<uint8_t, max_size> datagram;
    const size_t length = first.transport.size + first.payload_length;
    const size_t header_size = write_ip_header(flow, first, length, datagram.data());

    uint8_t *const transport = datagram.data() + header_size;
    const Bytes header = first.transport.first(visible_bytes);
    const Bytes payload = first.payload.first(visible_bytes - header.size);
    std::copy(payload.begin(), payload.end(), std::copy(header.begin(), header.end(), transport));
    if (flow.key.has_ports() && flow.direction_of(first) == to_client)
        std::swap_ranges(transport, transport + 2, transport + 2);

    pcap_pkthdr sizes{};
    sizes.caplen = header_size + header.size + payload.size;
    sizes.len = header_size + length;
    return pcap_offline_filter(_program.get(), &sizes, datagram.data()) != 0;
}

} // namespace weir::engine
