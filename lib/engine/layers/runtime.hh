// Runs a generated stack on the engine's own tables, timers and reassembler. packets.cc has a
// packet's way in and out, flows.cc the flows that it enters, sequences.cc their blocks,
// messages.cc what higher layers read from those, and instances.cc the connectionless layers.
//
// A layer's call may end another flow that the packet is in, since the table may be full. So layers
// hold an `Entry`, which outlives its flow, and streams are read only once the stack has returned.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "engine/core/core.hh"
#include "engine/core/reuse_candidates.hh"
#include "engine/layers/assemblies.hh"
#include "engine/layers/layer_detail.hh"

namespace weir::engine {

class Engine::Core::Layers final : layers::Host, StreamTap {
  public:
    Layers(Core &core, const Plan &plan);
    /// Has the layers raise their events only if this plan wants them.
    void listen_for(const Plan &plan);

    /// For a stack that reads frames.
    void process(const Frame *frames, Outcome *outcomes, size_t count);
    /// Offers a decoded datagram to the stack, and then to the built-in flows.
    void process_datagram(Packet &packet, Outcome &outcome);
    /// Lets layers read stream bytes that a timer or an eviction released, outside any packet.
    void process_released();
    void expire(Time now);

    /// Call `finish_streams` before a flow's `end` event, and `forget` after it.
    void finish_streams(PacketContext &context);
    void forget(const PacketContext &context);
    /// Call once before the engine ends all of its flows.
    void finish();
    /// Keeps a promoted candidate's bytes until the current packet is finished, since layers read
    /// streams only then.
    void keep(ReuseCandidate candidate) {
        _promoted.push_back(std::move(candidate));
        _needs_cleanup = true;
    }

  private:
    using Block = layers::Block;
    using Instance = layers::Instance;
    using Key = layers::Key;
    using LayerId = layers::LayerId;
    using Span = layers::Span;
    using Traversal = layers::Traversal;

    struct Entry : Instance {
        PacketContext *context; ///< of a flow that has not ended
        std::aligned_storage_t<sizeof(PacketContext), alignof(PacketContext)> context_storage;
        Entry *carrier; ///< the entry of the flow whose stream carried this one, or null
        layers::Assembly *assembly;
        Key key;                        ///< the assembly's
        std::optional<Span> sole_block; ///< this packet's, if the assembly holds no other
        Packet *packet;                 ///< null until there is one that subscribers may read
        uint8_t depth;
        Role role; ///< inline, what the packet is to a TCP connection
        bool counted;
        bool closed;          ///< by this packet
        uint8_t flags_before; ///< what `enter_quietly` has overwritten
        Time time_before;
        Packet own_packet;

        void turn(Direction to) {
            direction = context->direction = to;
            stream = &context->flow.tcp[to];
        }
    };
    static Entry &entry_of(Instance &instance) { return static_cast<Entry &>(instance); }

    /// Bytes of a stream, or one message, for the layer above.
    struct Ready {
        Entry *entry;
        Span bytes;
        Direction direction;
        bool after_gap;
    };

    struct Notice {
        layers::LayerDetail detail;
        std::vector<layers::Value> values;
    };

    Instance *find(Traversal &traversal, LayerId layer) override;
    Instance *find(Traversal &traversal, const Key &key, size_t stem) override;
    Instance *create(Traversal &traversal, LayerId layer, bool by_route,
                     uint64_t from_server) override;
    Instance *retire(Traversal &traversal, Instance &flow) override;
    bool name(Instance &flow, const Key &key, Direction direction) override;
    bool enter(Traversal &traversal, Instance &flow) override;
    uint64_t insert(Traversal &traversal, Instance &flow, LayerId layer,
                    const Block &block) override;
    Span assemble(Instance &flow) override;
    void change_state(Instance &flow, Phase phase, bool is_steady) override;
    void label(Instance &flow, std::string_view app_proto) override;
    Instance *find_instance(const Key &key) override;
    Instance *create_instance(const Key &key) override;
    uint64_t store(Traversal &traversal, Instance &instance, Instance *flow, LayerId layer,
                   const Block &block) override;
    Span assemble(Traversal &traversal, Instance &instance) override;
    void destroy(Instance &instance) override;
    void raise(Instance *flow, LayerId layer, size_t event, const layers::Value *values) override;
    void report(Instance *flow, LayerId layer, Anomaly anomaly) override;
    void hand_over(Traversal &traversal, uint16_t link, Span in) override;
    uint8_t *scratch(size_t size) override {
        _needs_cleanup = true;
        return _scratch.make(size);
    }

    // packets.cc
    bool is_quiet(const Traversal &traversal) const;
    bool follow_steady(Traversal &traversal, Outcome &outcome);
    Instance *enter_quietly(Traversal &traversal);
    void process(Traversal &traversal, Outcome &outcome);
    void conclude(const Packet &packet, Outcome &outcome);
    void tidy_up(const Packet &packet, bool is_dropped);
    void notify(Instance *flow, const layers::LayerDetail &detail, Anomaly anomaly);
    Decoder &inner_decoder();

    // flows.cc
    uint32_t hash_of(const FlowKey &key, LayerId layer) const {
        return _core._flows.hash(key) ^ (layer + 1U);
    }
    Entry &new_entry() {
        if (_open == _entries.size())
            _entries.push_back(std::make_unique<Entry>());
        Entry &entry = *_entries[_open++];
        entry.context = nullptr;
        entry.packet = nullptr;
        entry.carrier = _reading;
        entry.depth = 0;
        entry.role = Role::segment;
        entry.is_new = entry.stopped = entry.counted = entry.closed = false;
        return entry;
    }
    Packet &seal(Traversal &traversal, Entry &entry);
    void rebuild_once(layers::Route &route);
    Entry &open(Entry &entry, Slot slot, Direction direction, Time time);
    Entry *opened(Slot slot);
    /// Attaches `entry`, which must be the newest one, to a flow.
    Entry &bind(Entry &entry, const PacketContext &context) {
        entry.data = _data.of(context.slot);
        _data.header(context.slot).entry = _open;
        entry.identity = static_cast<uint64_t>(context.flow.first_time) << 28 | context.slot;
        entry.stream = &context.flow.tcp[context.direction];
        entry.direction = context.direction;
        entry.context = new (&entry.context_storage)
            PacketContext{context.flow,   context.slot,      context.time,
                          context.packet, context.direction, context.drop};
        return entry;
    }
    void close_entries(size_t kept) {
        while (_open > kept) {
            const PacketContext *context = _entries[--_open]->context;
            if (!context)
                continue;
            _drop |= context->drop && context->packet;
            _data.header(context->slot).entry = 0;
            if (context->flow.ignored && context->flow.has_streams())
                _core._tcp.discard(context->flow);
        }
    }
    void set_phase(Entry &entry, Phase phase);
    void note_tcp_segment(PacketContext &context, const Packet &packet);
    bool is_guarded(Slot slot);
    Instance *open_guarded(Entry &entry, Slot slot);
    void inherit_opening(FlowRecord &flow);
    void bypass_layer(PacketContext &context, Role role);

    // sequences.cc
    uint64_t insert_plain(Entry &entry, LayerId layer, const Block &block);
    uint64_t insert_unusual(Entry &entry, LayerId layer, const Block &block);
    bool renumber(Entry &entry, LayerId layer, const Block &block, Segment &segment);
    Anomaly keep_message(const PacketContext &context, uint64_t ahead, const Span &message);
    void append_to_buffer(Entry &entry, Direction direction, const Span &bytes, bool anew);
    bool on_chunk(PacketContext &context, Direction direction, const Chunk &chunk) override;
    Entry &entry_for(const PacketContext &context);

    // instances.cc
    Instance *open(layers::Assembly *assembly, const Key &key);
    void release(layers::Assembly &assembly);
    void block_joined();

    // messages.cc
    void read_streams(size_t first);
    static void refuse(Entry *carrier);
    void read_stream(const Ready &ready);
    layers::Step read_message(Entry &entry, Direction direction, const Span &bytes);
    void await(const Ready &ready, const Span &start, layers::Step step, uint64_t reread);
    void abandon(const Ready &ready, LayerId layer, Anomaly anomaly);

    Core &_core;
    const layers::Stack &_stack;
    layers::FlowData &_data;
    layers::Names _names;
    layers::Assemblies _assemblies;
    layers::MessageBuffers _message_buffers;
    /// A second decoder, since the engine's own would free the outer reassembled datagram.
    std::unique_ptr<Decoder> _inner_decoder;
    Pipeline<Traversal> _pipeline;
    uint32_t _named_flows = 0;
    bool _taps;            ///< some layer reads or assembles a flow's sequence
    bool _closing = false; ///< a flow is ending, so no other may be touched

    // The packet that is under way.
    std::vector<std::unique_ptr<Entry>> _entries;
    size_t _open = 0;
    std::vector<Ready> _ready;
    std::deque<Notice> _postponed;
    layers::Scratch _scratch;
    std::vector<ReuseCandidate> _promoted;
    std::optional<ReuseCandidate> _opening; ///< the SYN of the connection that this packet confirms
    Entry *_reading = nullptr;              ///< whose stream a layer is reading
    Span _block;                            ///< the message that is being inserted
    Entry *_innermost = nullptr;
    std::optional<Outcome> _handed_over;
    /// By transport header, payload, IP version and protocol.
    std::map<std::tuple<const uint8_t *, size_t, const uint8_t *, uint64_t, uint8_t, uint8_t>,
             layers::Route>
        _rebuilt;
    std::vector<Key> _joined; ///< inline, the assemblies that this packet has completed
    uint64_t _turn = 1;       ///< differs for each packet that stores something
    uint32_t _stored = 0;     ///< how many assemblies have stored this packet
    bool _drop = false;
    bool _needs_cleanup = false; ///< `tidy_up` must run after this packet
};

} // namespace weir::engine
