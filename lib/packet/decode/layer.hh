// What a layer is, and the table that finds one by its number.
#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "weir/anomaly.hh"
#include "weir/bytes.hh"

namespace weir::packet {

/// What the layers around a datagram say about its tenant.
struct Tags {
    std::array<uint16_t, 3> vlan{}; ///< non-zero IDs, outermost first
    uint32_t tunnel = 0;
};

/// The part of a frame that no layer has read yet.
struct Cursor {
    Bytes bytes;     ///< as captured
    uint32_t length; ///< on the wire; at least `bytes.size`
    Tags tags;
    uint16_t subframe = 0;       ///< which datagram of an aggregate frame is wanted
    bool more_subframes = false; ///< set by the layer that finds a further one

    /// Takes a header off the front; takes nothing and returns nothing if it was not all captured.
    Bytes take(size_t size) {
        if (bytes.size < size)
            return {};
        const Bytes header = bytes.first(size);
        bytes = bytes.after(size);
        length -= size;
        return header;
    }
    [[nodiscard]] bool skip(size_t size) { return take(size).size == size; }

    /// Cuts the cursor to a length that a header states. A length of 0 is taken as unstated.
    void end_at(uint32_t stated) {
        if (stated != 0 && stated < length) {
            length = stated;
            bytes = bytes.first(stated);
        }
    }
};

/// The registries that number layers. The last two lead into tunnels.
enum class Space : uint8_t { link, ether_type, ppp, ip_protocol, udp_port };
constexpr size_t space_count = static_cast<size_t>(Space::udp_port) + 1;

namespace ether_type {
constexpr uint16_t llc = 0x0004; ///< Linux's number for 802.2, which has none on the wire
constexpr uint16_t ipv4 = 0x0800;
constexpr uint16_t ipv6 = 0x86dd;
constexpr uint16_t vlan = 0x8100;
constexpr uint16_t provider_vlan = 0x88a8;
constexpr uint16_t old_provider_vlan = 0x9100;
constexpr uint16_t mpls = 0x8847;
constexpr uint16_t ppp = 0x880b;
constexpr uint16_t pppoe = 0x8864;
constexpr uint16_t nsh = 0x894f;
constexpr uint16_t bridged = 0x6558; ///< an Ethernet frame inside another

constexpr bool is_vlan_tag(uint16_t type) {
    return type == vlan || type == provider_vlan || type == old_provider_vlan;
}
} // namespace ether_type

/// A layer's answer: the number of what follows its header, or why nothing does.
struct Next {
    Space space;
    Anomaly failure;
    uint16_t number;

    static constexpr Next link(uint16_t type) { return {Space::link, Anomaly::none, type}; }
    static constexpr Next ether(uint16_t type) { return {Space::ether_type, Anomaly::none, type}; }
    static constexpr Next ppp(uint16_t type) { return {Space::ppp, Anomaly::none, type}; }
    static constexpr Next cut() { return {Space::link, Anomaly::truncated_header, 0}; }
    static constexpr Next too_many() { return {Space::link, Anomaly::too_many_layers, 0}; }
    static constexpr Next not_ip() { return {Space::link, Anomaly::not_ip, 0}; }

    /// Whether IPv4 or IPv6 follows. The layers end there, and the decoder reads the IP header.
    bool is_ip() const {
        return space == Space::ether_type &&
               (number == ether_type::ipv4 || number == ether_type::ipv6);
    }
};

/// Checks its header's length, takes the header off the cursor and names what follows.
using Layer = Next (*)(Cursor &);

/// A layer without a header: another name for an EtherType.
template <uint16_t Type>
Next same_as(Cursor &) {
    return Next::ether(Type);
}

class LayerTable {
  public:
    /// Replaces any layer that has this number.
    void add(Space space, uint16_t number, Layer layer) {
        auto &entries = _entries[static_cast<size_t>(space)];
        const auto same = [&](const Entry &entry) { return entry.number == number; };
        entries.erase(std::remove_if(entries.begin(), entries.end(), same), entries.end());
        entries.push_back({number, layer});
        if (space == Space::udp_port)
            _udp_ports[number] = true;
    }

    /// Null if there is none. Spaces are small, and their common numbers come first.
    Layer find(Space space, uint16_t number) const {
        for (const Entry &entry : _entries[static_cast<size_t>(space)])
            if (entry.number == number)
                return entry.layer;
        return nullptr;
    }

    bool has_udp_port(uint16_t port) const { return _udp_ports[port]; }

  private:
    struct Entry {
        uint16_t number;
        Layer layer;
    };

    std::array<std::vector<Entry>, space_count> _entries;
    std::bitset<65536> _udp_ports;
};

} // namespace weir::packet
