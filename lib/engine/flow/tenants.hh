// Keeps apart the flows of virtual networks that use the same addresses and ports.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/flow/flow_table.hh"
#include "weir/options.hh"

namespace weir::engine {

/// A tunnel's identifier cannot simply be part of the flow key. The two directions of a flow often
/// have different ones, a mobile's changes at a handover, and a sender could vary it to split one
/// stream in two. So each flow learns an identifier for each direction, and a packet goes to the
/// flow that its identifier and its TCP numbers point to.
///
/// The first flow with some addresses and ports has 0 as its `FlowKey::tunnel`, so an ordinary
/// lookup finds it for untunnelled packets. Later flows have the tunnel identifier of their first
/// packet there.
class Tenants {
  public:
    /// The most flows with the same addresses and ports. Further packets join the oldest.
    static constexpr size_t max_flows = 1024;

    Tenants(const FlowTable &flows, const Options &options);

    /// Whether the packet must go through `assign` before its flow is looked up.
    bool concerns(const Packet &packet) const {
        return (is_tunnelled(packet) || !_groups.empty()) && _enabled;
    }
    /// Sets `packet.key.tunnel` to name the packet's flow, which need not exist yet. Takes the hash
    /// of the key as it was, and returns that of the key as it is.
    uint32_t assign(Packet &packet, uint32_t hash);

    /// Whether the packet is in more tunnels than an earlier one of its direction was. Anyone can
    /// put such a packet inside a datagram of their own, out of sight of address filters.
    bool is_nested_deeper(Slot slot, const Packet &packet) {
        return _has_tunnel_ids && packet.tunnels > least_depth(slot, packet);
    }

    /// Call these when a flow has started with this packet, and before a flow is erased.
    void add(Slot slot, const Packet &packet) {
        if (concerns(packet))
            add_member(slot, packet);
    }
    void remove(Slot slot) {
        if (!_groups.empty())
            remove_member(slot);
    }

  private:
    using Id = std::optional<uint32_t>; ///< none for a packet that is in no tunnel
    using Ids = std::array<Id, 2>;      ///< by `Packet::sender`
    using Group = std::vector<Slot>;    ///< oldest first

    struct TunnelIds {
        uint64_t serial; ///< of the flow that `ids` are about, since slots are reused
        Ids ids;
        std::array<uint8_t, 2> depths; ///< the fewest tunnels around a packet of each sender
    };
    struct KeyHash {
        const FlowTable *flows;
        size_t operator()(const FlowKey &key) const { return flows->hash(key); }
    };

    static bool is_tunnelled(const Packet &packet) {
        return (packet.tunnels | packet.tunnel_id) != 0;
    }
    static Id id_of(const Packet &packet) {
        return is_tunnelled(packet) ? Id(packet.tunnel_id) : std::nullopt;
    }
    Ids ids_of(Slot slot) const;
    uint8_t least_depth(Slot slot, const Packet &packet);
    void learn(Slot slot, const Packet &packet);
    Slot choose(const Slot *first, const Slot *last, const Packet &packet) const;
    void add_member(Slot slot, const Packet &packet);
    void remove_member(Slot slot);

    const FlowTable &_flows;
    bool _enabled;
    bool _forwarding;
    bool _has_tunnel_ids = false;
    PerFlow<TunnelIds> _tunnel_ids;
    /// The flows of each key that has had several, under that key with no `tunnel`.
    std::unordered_map<FlowKey, Group, KeyHash> _groups;
};

} // namespace weir::engine
