// Copies of segments that may be the start of a new connection (see `Fit::suspect`).
#pragma once

#include <unordered_map>
#include <vector>

#include "flow/flow_record.hh"

namespace weir {

/// A packet that owns its bytes. Moving it keeps its views valid.
class Suspect {
  public:
    Suspect(const Packet &original, Time flow_time)
        : previous_time(flow_time), packet(original),
          _frame(original.frame.bytes.begin(), original.frame.bytes.end()),
          _ip(original.ip.begin(), original.ip.end()) {
        const auto copy_of = [&](Bytes view) {
            return Bytes{_ip.data() + (view.empty() ? 0 : view.data - original.ip.data), view.size};
        };
        packet.frame.bytes = {_frame.data(), _frame.size()};
        packet.outer = nullptr;
        packet.ip = copy_of(original.ip);
        packet.transport = copy_of(original.transport);
        packet.payload = copy_of(original.payload);
    }
    Suspect(Suspect &&) = default;
    Suspect &operator=(Suspect &&) = default;

    Time previous_time; ///< the flow's `last_time` before this packet
    Packet packet;

  private:
    std::vector<uint8_t> _frame;
    std::vector<uint8_t> _ip; ///< apart, since it may have come in fragments
};

/// One suspect for each of a few flows.
class Suspects {
  public:
    static constexpr size_t capacity = 1024;

    bool has_room(const FlowRecord &flow) const {
        return flow.has_suspect || _by_slot.size() < capacity;
    }
    void keep(FlowRecord &flow, Slot slot, const Packet &packet) {
        _by_slot.insert_or_assign(slot, Suspect(packet, flow.last_time));
        flow.has_suspect = true;
    }
    const Suspect &of(Slot slot) const { return _by_slot.at(slot); }
    Suspect take(FlowRecord &flow, Slot slot) {
        flow.has_suspect = false;
        return std::move(_by_slot.extract(slot).mapped());
    }

  private:
    std::unordered_map<Slot, Suspect> _by_slot;
};

} // namespace weir
