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
#include "engine/core/suspects.hh"
#include "engine/layers/assemblies.hh"
#include "engine/layers/layer_detail.hh"

namespace weir::engine {

class Engine::Core::Layers final : layers::Host, StreamTap {
  public:
    Layers(Core &core, const Plan &plan);

    /// For a stack that reads frames.
    void process(const Frame *frames, Outcome *outcomes, size_t count);
    /// Offers it to the stack, and then to the built-in flows.
    void process_datagram(Packet &packet, Outcome &outcome);
    /// Lets layers read what has been released with no packet.
    void settle();
    void expire(Time now);

    /// Before a flow's `end`, and after it.
    void finish_streams(Visit &visit);
    void forget(const Visit &visit);
    /// Before every flow ends.
    void finish();
    /// Keeps it until the packet's end, since streams are read only then.
    void keep(Suspect suspect) {
        _promoted.push_back(std::move(suspect));
        _untidy = true;
    }

  private:
    using Block = layers::Block;
    using Instance = layers::Instance;
    using Key = layers::Key;
    using LayerId = layers::LayerId;
    using Span = layers::Span;
    using Trip = layers::Trip;

    struct Entry : Instance {
        Visit *visit; ///< of a flow that has not ended
        std::aligned_storage_t<sizeof(Visit), alignof(Visit)> visit_storage;
        Entry *carrier; ///< the older one in whose stream it was met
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
            direction = visit->direction = to;
            stream = &visit->flow.tcp[to];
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

    Instance *find(Trip &trip, LayerId layer) override;
    Instance *find(Trip &trip, const Key &key, size_t stem) override;
    Instance *create(Trip &trip, LayerId layer, bool by_route, uint64_t from_server) override;
    Instance *retire(Trip &trip, Instance &flow) override;
    bool name(Instance &flow, const Key &key, Direction direction) override;
    bool enter(Trip &trip, Instance &flow) override;
    uint64_t insert(Trip &trip, Instance &flow, LayerId layer, const Block &block) override;
    Span assemble(Instance &flow) override;
    void change_state(Instance &flow, Phase phase, bool is_steady) override;
    void label(Instance &flow, std::string_view app_proto) override;
    Instance *find_instance(const Key &key) override;
    Instance *create_instance(const Key &key) override;
    uint64_t store(Trip &trip, Instance &instance, Instance *flow, LayerId layer,
                   const Block &block) override;
    Span assemble(Trip &trip, Instance &instance) override;
    void destroy(Instance &instance) override;
    void raise(Instance *flow, LayerId layer, size_t event, const layers::Value *values) override;
    void report(Instance *flow, LayerId layer, Anomaly anomaly) override;
    void hand_over(Trip &trip, uint16_t link, Span in) override;
    uint8_t *scratch(size_t size) override {
        _untidy = true;
        return _scratch.make(size);
    }

    // packets.cc
    bool is_quiet(const Trip &trip) const;
    bool follow_steady(Trip &trip, Outcome &outcome);
    Instance *enter_quietly(Trip &trip);
    void process(Trip &trip, Outcome &outcome);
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
        entry.visit = nullptr;
        entry.packet = nullptr;
        entry.carrier = _reading;
        entry.depth = 0;
        entry.role = Role::segment;
        entry.is_new = entry.stopped = entry.counted = entry.closed = false;
        return entry;
    }
    Packet &seal(Trip &trip, Entry &entry);
    void rebuild_once(layers::Route &route);
    Entry &open(Entry &entry, Slot slot, Direction direction, Time time);
    Entry *opened(Slot slot);
    /// `entry` is the newest.
    Entry &bind(Entry &entry, const Visit &visit) {
        entry.data = _data.of(visit.slot);
        _data.header(visit.slot).entry = _open;
        entry.identity = static_cast<uint64_t>(visit.flow.first_time) << 28 | visit.slot;
        entry.stream = &visit.flow.tcp[visit.direction];
        entry.direction = visit.direction;
        entry.visit = new (&entry.visit_storage)
            Visit{visit.flow, visit.slot, visit.time, visit.packet, visit.direction, visit.drop};
        return entry;
    }
    void close_entries(size_t kept) {
        while (_open > kept) {
            const Visit *visit = _entries[--_open]->visit;
            if (!visit)
                continue;
            _drop |= visit->drop && visit->packet;
            _data.header(visit->slot).entry = 0;
            if (visit->flow.ignored && visit->flow.has_streams())
                _core._tcp.discard(visit->flow);
        }
    }
    void set_phase(Entry &entry, Phase phase);
    void meet_tcp(Visit &visit, const Packet &packet);
    bool is_guarded(Slot slot);
    Instance *open_guarded(Entry &entry, Slot slot);
    void inherit_opening(FlowRecord &flow);
    void bypass_layer(Visit &visit, Role role);

    // sequences.cc
    uint64_t insert_plain(Entry &entry, LayerId layer, const Block &block);
    uint64_t insert_unusual(Entry &entry, LayerId layer, const Block &block);
    bool renumber(Entry &entry, LayerId layer, const Block &block, Segment &segment);
    Anomaly keep_message(const Visit &visit, uint64_t ahead, const Span &message);
    void spool(Entry &entry, Direction direction, const Span &bytes, bool anew);
    bool on_chunk(Visit &visit, Direction direction, const Chunk &chunk) override;
    Entry &entry_for(const Visit &visit);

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
    layers::Spools _spools;
    std::unique_ptr<Decoder> _inner_decoder; ///< apart, since it would free the outer's datagram
    Pipeline<Trip> _pipeline;
    uint32_t _named_flows = 0;
    bool _taps;            ///< some layer reads or assembles a flow's sequence
    bool _closing = false; ///< a flow is ending, so no other may be touched

    // The packet that is under way.
    std::vector<std::unique_ptr<Entry>> _entries;
    size_t _open = 0;
    std::vector<Ready> _ready;
    std::deque<Notice> _postponed;
    layers::Scratch _scratch;
    std::vector<Suspect> _promoted;
    std::optional<Suspect> _opening; ///< the SYN of the connection that this packet confirms
    Entry *_reading = nullptr;       ///< whose stream a layer is reading
    Span _block;                     ///< the message that is being inserted
    Entry *_innermost = nullptr;
    std::optional<Outcome> _handed_over;
    /// By transport header, payload, IP version and protocol.
    std::map<std::tuple<const uint8_t *, size_t, const uint8_t *, uint64_t, uint8_t, uint8_t>,
             layers::Route>
        _rebuilt;
    std::vector<Key> _joined; ///< inline, the assemblies whose last piece it is
    uint64_t _turn = 1;       ///< differs for each packet that stores something
    uint32_t _stored = 0;     ///< the assemblies that it waits in
    bool _drop = false;
    bool _untidy = false; ///< more than entries is left to clear
};

} // namespace weir::engine
