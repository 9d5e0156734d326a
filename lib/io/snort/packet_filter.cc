#include "io/snort/packet_filter.hh"

#include <pcap/pcap.h>

#include <stdexcept>
#include <string>

namespace weir::io::snort {

PacketFilter::PacketFilter(const char *expression) {
    const std::shared_ptr<pcap_t> ethernet(pcap_open_dead(DLT_EN10MB, max_frame), pcap_close);
    bpf_program program{};
    if (pcap_compile(ethernet.get(), &program, expression, 1, PCAP_NETMASK_UNKNOWN) != 0)
        throw std::invalid_argument(std::string("bad filter: ") + pcap_geterr(ethernet.get()));
    _program.reset(new bpf_program(program), [](bpf_program *compiled) {
        pcap_freecode(compiled);
        delete compiled;
    });
}

bool PacketFilter::run(const uint8_t *frame, const Descriptor &descriptor) const {
    const pcap_pkthdr sizes{{}, descriptor.length, descriptor.wire_length};
    return pcap_offline_filter(_program.get(), &sizes, frame) != 0;
}

} // namespace weir::io::snort
