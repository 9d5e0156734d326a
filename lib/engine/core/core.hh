// The engine's implementation. packet_path.cc has the work for each packet, port_reuse.cc the
// choice between a connection and the next one on its ports, lifetime.cc the start and end of
// flows, timekeeping.cc the clock and its timers, eviction.cc what is evicted at the limits,
// resumption.cc the flows that come back after eviction, revision.cc changes of plan, downstream.cc
// and upstream.cc the work with functions behind and before the chain, and engine.cc the public
// interface.
#pragma once

#include "packet/decode/decoder.hh"
#include "engine/core/clock.hh"
#include "engine/core/memory_cap.hh"
#include "engine/core/pipeline.hh"
#include "engine/core/reuse_candidates.hh"
#include "engine/core/tcp_stage.hh"
#include "engine/flow/expiry.hh"
#include "engine/flow/lost_flows.hh"
#include "engine/flow/tenants.hh"
#include "engine/layers/flow_data.hh"

namespace weir::engine {

class Engine::Core final : private Shrinkable {
  public:
    Core(const Options &options, const Plan &plan);
    ~Core();

    void process(const Frame *frames, Outcome *outcomes, size_t count);
    void process(const Frame *frames, const Classification *known, Outcome *outcomes, size_t count);
    void end_classified(const Ending &ending, std::string_view app_proto,
                        std::string_view former_app_proto);
    void set_time(Time now);
    void hand_over();
    void report_dropped(const Frame &frame, Anomaly reason);
    void finish(EndReason reason);
    void last_tick() { _events.tick(stamp(), true); }
    void block(Slot slot);
    void ignore(Slot slot);

    bool can_revise(const Options &options) const;
    std::shared_ptr<Revision> prepare(Options options, const Plan &plan,
                                      const std::vector<bool> &kept) const;
    void revise(Revision &revision, const std::vector<Inheritance> &inheritance);

    bool raise(const LateEvent &event);
    void hold_ends() { _holds_ends = true; }
    std::vector<Ending> take_endings() { return std::exchange(_endings, {}); }
    void release(Slot slot);
    void stop_holding_ends();

    FlowTable &flows() { return _flows; }
    const FlowIds &ids() const { return _ids; }
    std::optional<MemoryCap> &memory_cap() { return _memory_cap; }
    Time next_timer() const;
    TxQueue &tx_queue() { return _tx_queue; }
    Dispatcher &events() { return _events; }
    const Counters &counters() const { return _counters; }
    const std::set<uint16_t> &unknown_links() const { return _unknown_links; }

  private:
    /// Runs a generated stack; see layers/runtime.hh.
    class Layers;

    struct InFlight {
        Packet packet;
        uint32_t hash;
        Slot guess;
        Decoded decoded;
    };

    /// What a packet is to its flow.
    enum class Role : uint8_t {
        first,
        segment,       ///< the TCP stage tracks it
        counted,       ///< not tracked: another protocol, a blocked flow or a bad checksum
        out_of_window, ///< not tracked: its sequence numbers do not fit the connection
        refused,       ///< like `out_of_window`, but the packet is also dropped
        reconnecting   ///< it passes a blocked flow, so that a new connection can take the ports
    };

    /// A packet that came after its flow's deadline, while its timestamp was an unconfirmed jump.
    struct LatePacket {
        FlowId flow;
        Time previous_time;       ///< the flow's `last_time` before it
        bool awaits_confirmation; ///< its flow goes on only if the next packet is back on time
    };

    /// The flow that stands here for one of an earlier engine.
    struct Binding {
        FlowId upstream;
        FlowId own;
    };

    Binding &binding_of(FlowId upstream) {
        return _bindings[slot_of(upstream) % _options.flows.capacity];
    }
    Slot bound_slot(FlowId upstream) {
        const Binding &binding = binding_of(upstream);
        return binding.upstream == upstream ? _flows.find(binding.own) : no_slot;
    }
    Slot make_way(Slot slot, const Packet &packet);
    void bind(Slot slot);

    void process_decoded(const Frame *frames, Outcome *outcomes, size_t count);
    void process(InFlight &next, Outcome &outcome);
    void advance_to_packet(Time stamp) {
        if (_options.follower)
            catch_up();
        advance(stamp);
    }
    /// Processes a frame that a generated stack did not claim.
    void process_frame(const Frame &frame, Outcome &outcome);
    void process_next_subframe(Frame frame, Outcome &outcome);
    void process_outers(const Packet &piece, Outcome &outcome);
    void tally(Outcome &outcome) {
        outcome.edited = _tx_queue.finish_frame();
        ++_counters.packets;
        _counters.dropped += outcome.drop;
    }
    /// Handles a packet that belongs to no flow, and returns whether to drop it.
    bool process_orphan(const Packet &packet, Decoded decoded);
    /// Like `process_orphan`, for a packet in which a generated stack found no flow.
    bool process_unclaimed(Packet &packet, bool is_stored);
    void process_in_flow(Packet &packet, uint32_t hash, Slot guess, Outcome &outcome);
    /// Hashes the packet's key and calls `process_in_flow`. It is not inlined.
    void process_inner(Packet &packet, Outcome &outcome);
    /// Returns `slot`, unless the flow has timed out by `time`. Then it ends the flow and returns
    /// `no_slot`.
    Slot unless_overdue(Slot slot, Time time, const Packet *packet = nullptr) {
        if (slot == no_slot || time < _expiry.deadline(_flows[slot]))
            return slot;
        return judge_late_packet(slot, time, packet);
    }
    Slot judge_late_packet(Slot slot, Time time, const Packet *packet);
    bool has_wrong_stamp(Slot slot, const Packet &packet) const;
    void follow_unusual(Slot slot, Packet &packet, Outcome &outcome);
    void follow_guarded(Slot slot, Packet &packet, Outcome &outcome);
    /// If the packet shows that the flow's reuse candidate began a new connection, returns how many bytes
    /// of that SYN's payload belong to the new stream.
    std::optional<uint32_t> confirms_opening(Slot slot, const Packet &packet);
    /// These return `Role::first` for a packet that ends the flow and starts the next one.
    Role role_in_verified(Slot slot, const Packet &packet);
    Role role_in_blocked(Slot slot, const Packet &packet);
    Role keep_opening(Slot slot, const Packet &packet, Role role);
    void withhold_payload(const Packet &packet, Role role);
    /// Whether an inline chain must distrust the packet, because it is inside more tunnels than
    /// earlier ones were. This is not checked with a generated stack, whose tunnels are unknown to
    /// `_tenants`.
    bool may_be_forged(Slot slot, const Packet &packet) {
        return _options.flows.forwarding && !_layers && _tenants.is_nested_deeper(slot, packet);
    }
    void supersede(Slot slot, Packet &packet, Outcome &outcome);
    Anomaly judge(PacketContext &context, Role role);
    void follow(Slot slot, Packet &packet, Role role, Outcome &outcome);
    void prepare_to_send(PacketContext &context, Role role);
    void follow_datagram(PacketContext &context, bool is_first);
    ReuseCandidate end_before_candidate(Slot slot);
    Slot promote_candidate(Slot slot, uint32_t payload_length);
    PacketContext count(Slot slot, Packet &packet) {
        FlowRecord &flow = _flows[slot];
        const Direction direction = flow.direction_of(packet);
        flow.packets[direction] += packet.frames;
        flow.bytes[direction] += packet.frame_bytes;
        _counters.bytes += packet.frame_bytes;
        ++_counters.datagrams[packet.key.ip_version == 6][packet.key.protocol];
        flow.last_time = std::max(flow.last_time, packet.frame.time);
        _expiry.touch(flow);
        return {flow, slot, packet.frame.time, &packet, direction, flow.blocked};
    }
    void finish_packet(PacketContext &context, Outcome &outcome) {
        FlowRecord &flow = context.flow;
        if (flow.ignored && flow.tracked)
            _tcp.discard(flow);
        describe_flow(context, outcome);
        outcome.drop = context.drop;
    }
    bool is_corrupt(const Packet &packet) const {
        return packet.anomaly == Anomaly::bad_checksum && _options.flows.require_checksums;
    }

    Slot start_flow(const Packet &packet, uint32_t hash);
    Slot add_flow(const Packet &packet, uint32_t hash, uint8_t client);
    void end_flow(Slot slot, EndReason reason);
    void prefetch_endings(const std::vector<Slot> &slots, size_t at) const;
    void dispose(Slot slot, EndReason reason);
    void retire(Slot slot, EndReason reason);
    void end_at_once(Slot slot, EndReason reason);
    void close_streams(PacketContext &context, EndReason reason);
    void announce_end(PacketContext &context, EndReason reason);
    void cancel_alarms(Slot slot);
    Slot oldest_retired();
    PacketContext ending_context(Slot slot) {
        PacketContext context{_flows[slot], slot, stamp()};
        context.ending = true;
        return context;
    }

    void note_loss(PacketContext &context, EndReason reason);
    void remember(const FlowRecord &flow);
    /// Whether the packet continues a flow that was lost while it was inspected or blocked. If so,
    /// this sets the verdict, and the caller raises `flow_evicted`.
    bool resumes_lost_flow(PacketContext &context, bool is_first) {
        return !_lost->empty() && (is_first || context.flow.phase != Phase::established) &&
               check_resumption(context, is_first);
    }
    bool check_resumption(PacketContext &context, bool is_first);

    uint64_t buffered() const override;
    void shed(uint64_t bytes, uint64_t reserve) override;
    void relax() override;
    void reclaim_memory();
    void evict(double share_of_flows) override;
    void evict_one();
    void freeze_table(bool frozen, uint64_t least) override;

    /// The timestamp for events that no packet caused.
    Time stamp() const { return _timeline.stamp_at(_clock) + _lead; }
    void advance(Time stamp) {
        if (_timeline.try_step(stamp))
            move_clock();
        else
            advance_with_care(stamp);
    }
    void advance_with_care(Time stamp);
    void act_on(Clock::Verdict verdict);
    void move_clock() {
        const Time now = _timeline.now();
        if (now >= std::min(_next_sweep, _alarms.next()))
            run_timers(now);
        _clock = std::max(_clock, now);
    }
    void run_timers(Time now);
    void catch_up();
    void sweep(Time until, Time now);
    void ring(Alarms::Alarm alarm, Time now);
    void report_fragment_losses() { report(_decoder.take_losses()); }
    void report(const Decoder::Losses &losses);

    FlowTable _flows;
    std::unique_ptr<layers::FlowData> _layer_data;
    Options _options;
    Counters _counters;
    Clock _timeline;
    Time _clock = 0; ///< the engine's time; it stops at each alarm on the way
    Time _next_sweep = 0;
    Time _lead = 0; ///< how far the present packet is ahead of `_clock`, in an unconfirmed jump
    std::vector<LatePacket> _late_packets;
    std::shared_ptr<LostFlows> _lost =
        _options.lost_flows ? _options.lost_flows : std::make_shared<LostFlows>(_options);
    Decoder _decoder;
    std::set<uint16_t> _unknown_links;
    Tenants _tenants;
    Expiry _expiry;
    Alarms _alarms;
    ReuseCandidates _reuse_candidates{_options.memory_share(ReuseCandidates::share)};
    Reassembler _reassembler;
    Histories _histories;
    TxQueue _tx_queue;
    FlowIds _ids{_options.flows.capacity, _options.chain};
    Services _parts{_clock, _alarms, _reassembler, _histories, _tx_queue, _counters, _ids};
    Dispatcher _events;
    TcpStage _tcp;
    std::optional<MemoryCap> _memory_cap;
    Pipeline<InFlight> _pipeline;
    std::unique_ptr<Layers> _layers;

    bool _holds_ends = false;
    TimerWheel _retired{_flows}; ///< it does not turn; one of its lists serves as a queue
    PerFlow<Ending> _retirements{_options.flows.capacity};
    std::vector<Ending> _endings;

    PerFlow<Binding> _bindings{_options.flows.capacity}; ///< by the earlier engine's slot
    /// For the present packet, if it is the first here of a flow that an earlier engine has found.
    const Classification *_arrival = nullptr;
    uint8_t _arrival_client = 0;
};

} // namespace weir::engine
