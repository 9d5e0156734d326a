// The classic BPF program by which the kernel picks a thread for each packet.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <vector>

namespace weir::io::live {

/// Which of the outermost IP header's addresses choose the thread, as `thread_of` does.
enum class Steer : uint8_t {
    pair,
    source, ///< for an ICMP error, the destination of the packet that it quotes
    destination
};

/// It looks through VLAN tags, PPPoE and MPLS. What is not IP goes to thread 0.
std::vector<sock_filter> fanout_program(Steer steer, unsigned threads, bool ethernet);

} // namespace weir::io::live
