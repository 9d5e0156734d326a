#include "apps/middlebox/arp.hh"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <memory>
#include <netinet/ether.h>
#include <netpacket/packet.h>
#include <stdexcept>

namespace weir::apps::middlebox {
namespace {

/// The EtherType, then the kinds and sizes of the addresses, then the operation's upper byte.
constexpr std::array<uint8_t, 9> preamble{0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0};
constexpr size_t preamble_at = 12, operation_at = 21, sender_at = 22, target_at = 32, size = 42;
constexpr uint8_t request = 1, reply = 2;

} // namespace

std::optional<Arp> read_arp(Bytes frame) {
    if (frame.size < size ||
        !std::equal(preamble.begin(), preamble.end(), &frame.data[preamble_at]))
        return std::nullopt;
    const auto station = [&](size_t at) {
        return Station{frame.load<Mac>(at), frame.be32(at + sizeof(Mac))};
    };
    const uint8_t operation = frame[operation_at];
    if ((operation != request && operation != reply) || is_group(station(sender_at).mac))
        return std::nullopt;
    return Arp{operation == request, station(sender_at), station(target_at)};
}

Buffer frame_of(const Arp &arp) {
    Buffer frame(sizeof(Mac), 0xff);
    if (!arp.is_request)
        frame.assign(arp.target.mac.begin(), arp.target.mac.end());
    append(frame, view(arp.sender.mac));
    append(frame, view(preamble));
    frame.push_back(arp.is_request ? request : reply);
    for (const Station &station : {arp.sender, arp.target}) {
        append(frame, view(station.mac));
        frame.resize(frame.size() + 4);
        put32(&frame[frame.size() - 4], station.address);
    }
    return frame;
}

Mac find_mac(const std::string &address_or_device) {
    if (ether_addr parsed{}; ether_aton_r(address_or_device.c_str(), &parsed))
        return Bytes{parsed.ether_addr_octet, sizeof(Mac)}.load<Mac>(0);

    ifaddrs *first = nullptr;
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> list(
        getifaddrs(&first) == 0 ? first : nullptr, freeifaddrs);
    for (const ifaddrs *entry = list.get(); entry; entry = entry->ifa_next) {
        const auto *link = reinterpret_cast<const sockaddr_ll *>(entry->ifa_addr);
        if (link && link->sll_family == AF_PACKET && link->sll_halen == sizeof(Mac) &&
            entry->ifa_name == address_or_device)
            return Bytes{link->sll_addr, sizeof(Mac)}.load<Mac>(0);
    }
    throw std::invalid_argument(fmt::format(
        "{:?} is neither an Ethernet interface nor an Ethernet address", address_or_device));
}

} // namespace weir::apps::middlebox
