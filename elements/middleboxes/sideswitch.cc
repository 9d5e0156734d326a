#include <click/config.h>
#include "sideswitch.hh"
#include <click/packet_anno.hh>
CLICK_DECLS

namespace middlebox = weir::apps::middlebox;

namespace {

constexpr int passed_input = 0, injected_input = 2;

uint64_t station(uint64_t mac, bool side) {
    return mac << 2 | 2 | side;
}

} // namespace

void SideSwitch::relay(int port, Packet *packet, Outputs &outputs) {
    const weir::Bytes frame = bytes_of(*packet);
    if (frame.size < middlebox::ethernet_size)
        return packet->kill();
    if (port == injected_input) {
        if (const std::optional<bool> to = side_of(middlebox::destination_mac(frame)))
            return outputs[*to].append(packet);
        if (const std::optional<bool> from = side_of(middlebox::source_mac(frame)))
            return outputs[!*from].append(packet);
        ++_unknown;
        return packet->kill();
    }

    const bool side = PAINT_ANNO(packet) != 0;
    const uint64_t source = middlebox::number_of(middlebox::source_mac(frame));
    // Write only when the entry changes, so that the threads can keep sharing its cache line.
    std::atomic<uint64_t> &entry = entry_for(source);
    if (entry.load(std::memory_order_relaxed) != station(source, side))
        entry.store(station(source, side), std::memory_order_relaxed);
    if (port == passed_input)
        outputs[!side].append(packet);
    else
        packet->kill();
}

std::optional<bool> SideSwitch::side_of(const middlebox::Mac &mac) {
    const uint64_t number = middlebox::number_of(mac);
    const uint64_t entry = entry_for(number).load(std::memory_order_relaxed);
    const bool side = (entry & 1) != 0;
    return entry == station(number, side) ? std::optional(side) : std::nullopt;
}

std::atomic<uint64_t> &SideSwitch::entry_for(uint64_t mac) {
    constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    return _stations[mac * golden_ratio >> (64 - index_bits)];
}

void SideSwitch::add_handlers() {
    add_counter("unknown", _unknown);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(SideSwitch)
