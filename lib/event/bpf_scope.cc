#include "event/bpf_scope.hh"

#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <pcap/pcap.h>

#include <array>
#include <stdexcept>

namespace weir {
namespace {

/// How much of the first packet, from its transport header on, a filter can see.
constexpr size_t visible_bytes = 256;

template <typename Header>
size_t write(const Header &header, uint8_t *out) {
    std::memcpy(out, &header, sizeof header);
    return sizeof header;
}

size_t write_ip_header(const Flow &flow, const Packet &first, size_t length, uint8_t *out) {
    if (flow.key.ip_version == 4) {
        auto header = first.ip.load<ip>(0);
        header.ip_hl = sizeof header / 4;
        header.ip_len = htons(sizeof header + length);
        header.ip_off &= htons(IP_DF);
        header.ip_p = flow.key.protocol;
        std::memcpy(&header.ip_src, flow.source(to_server).data(), sizeof header.ip_src);
        std::memcpy(&header.ip_dst, flow.destination(to_server).data(), sizeof header.ip_dst);
        return write(header, out);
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
    const std::unique_ptr<pcap_t, void (*)(pcap_t *)> compiler(
        pcap_open_dead(DLT_RAW, sizeof(ip6_hdr) + visible_bytes), pcap_close);
    if (pcap_compile(compiler.get(), _program.get(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) !=
        0)
        throw std::invalid_argument("bad scope '" + expression +
                                    "': " + pcap_geterr(compiler.get()));
}

bool BpfScope::operator()(const Flow &flow, const Packet &first) const {
    std::array<uint8_t, sizeof(ip6_hdr) + visible_bytes> datagram;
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

} // namespace weir
