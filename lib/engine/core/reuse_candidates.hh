// Copies of segments that may be the start of a new connection (see `Fit::reuse_candidate`).
#pragma once

#include <unordered_map>
#include <vector>

#include "engine/flow/flow_record.hh"
#include "weir/tcp.hh"

namespace weir::engine {

/// A packet that owns its bytes. Moving it keeps its views valid.
class ReuseCandidate {
  public:
    ReuseCandidate(const Packet &original, Time flow_time)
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
    ReuseCandidate(ReuseCandidate &&) = default;
    ReuseCandidate &operator=(ReuseCandidate &&) = default;

    /// The bytes that it takes, including the hash table's node and the allocator's headers.
    uint64_t memory() const { return sizeof(ReuseCandidate) + _frame.size() + _ip.size() + 64; }

    Time previous_time; ///< the flow's `last_time` before this packet
    Packet packet;
    bool is_ambiguous = false; ///< it replaced a reuse candidate with another number

  private:
    std::vector<uint8_t> _frame;
    std::vector<uint8_t> _ip; ///< a separate copy, since the datagram may have been reassembled
};

/// At most one reuse candidate for each flow.
class ReuseCandidates {
  public:
    /// The limit for all candidates, in per cent of the process's memory cap.
    static constexpr unsigned share = 5;

    explicit ReuseCandidates(uint64_t memory_limit) : _memory_limit(memory_limit) {}

    bool has_room() const { return _memory < _memory_limit; }
    void keep(FlowRecord &flow, Slot slot, const Packet &packet) {
        bool is_ambiguous = false;
        if (flow.has_reuse_candidate) {
            const ReuseCandidate earlier = take(flow, slot);
            is_ambiguous = earlier.is_ambiguous || TcpHeader{earlier.packet.transport}.seq() !=
                                                       TcpHeader{packet.transport}.seq();
        }
        ReuseCandidate &candidate =
            _by_slot.try_emplace(slot, packet, flow.last_time).first->second;
        candidate.is_ambiguous = is_ambiguous;
        _memory += candidate.memory();
        flow.has_reuse_candidate = true;
    }
    const ReuseCandidate &of(Slot slot) const { return _by_slot.at(slot); }
    ReuseCandidate take(FlowRecord &flow, Slot slot) {
        flow.has_reuse_candidate = false;
        _memory -= of(slot).memory();
        return std::move(_by_slot.extract(slot).mapped());
    }

  private:
    std::unordered_map<Slot, ReuseCandidate> _by_slot;
    uint64_t _memory = 0;
    uint64_t _memory_limit;
};

} // namespace weir::engine
