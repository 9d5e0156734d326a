#ifndef WEIR_CHAINTHREAD_HH
#define WEIR_CHAINTHREAD_HH
#include <click/packet_anno.hh>
#include <click/timer.hh>
#include <algorithm>
#include <array>
#include <memory>
#include "../base/annotations.hh"
#include "../base/chainhead.hh"
#include "../base/framereader.hh"
#include "../base/headermarker.hh"
#include "../base/packetlist.hh"
#include "../base/perthread.hh"
#include "../base/sourceelement.hh"
#include "io/threads/split_watch.hh"
#include "weir/engine.hh"
CLICK_DECLS

namespace weir::host {

/// What a chain's threads have in common.
struct ChainSettings {
    BatchElement *classifier = nullptr;
    BatchElement *last_stage = nullptr;
    std::vector<const SourceElement *> live_sources;
    std::shared_ptr<io::SplitWatch> split_watch; ///< if the kernel or a card chooses among threads
    std::vector<ChainListener *> listeners;
    FrameReader frames;
    std::shared_ptr<const HeaderMarker> headers; ///< if an element may read header annotations
    /// The source that has classified the packets, if one has.
    const SourceElement *upstream = nullptr;
    bool is_running = true;    ///< false once packets may no longer be pushed
    bool sends_singly = false; ///< see `feeds_unbatched_element`
    int flags_offset = 0;
    bool paint = false;
    bool aggregate = false;
};

/// One thread's part of a chain: an engine, the packets that go through it, and its timer.
class alignas(64) ChainThread {
  public:
    /// `thread` is the host's number for it. In a hot-swap, the old graph's chain has the engine too.
    ChainThread(const ChainSettings &settings, std::shared_ptr<Engine> engine,
                const Options &options, const Plan &plan, int thread);

    void push(PacketBatch *batch);
    void report_dropped(const ::Packet *packet, Anomaly reason);
    void tick();
    /// Around the packets of each block of a shared capture.
    void begin_block(const std::vector<Time> &stamps);
    void end_block();

    /// Runs `job(engine)` between two batches, on the chain's thread, and pushes what subscribers
    /// send. It is for late events, and does not call the chain's listeners.
    template <typename Job>
    void call(Job job) {
        PacketList sent;
        {
            const io::Gate::Turn turn = take_turn();
            _engine.clear_sent();
            job(_engine);
            collect_sent(sent);
        }
        push_sent(sent);
    }

    Engine &engine() { return _engine; }
    const std::shared_ptr<Engine> &shared_engine() const { return _shared_engine; }
    /// Makes packets of what subscribers sent during the engine's last call.
    void collect_sent(PacketList &sent) const;
    /// Pushes those packets, and lets the chain's listeners work. No turn may be held.
    void complete(PacketList &sent) const;

  private:
    /// The part of a batch that the engine is processing. It is no longer in use when packets are
    /// pushed, so a cycle in the graph may safely reuse it.
    struct Slice {
        static constexpr size_t size = 256;
        std::array<::Packet *, size> packets;
        std::array<Frame, size> frames;
        std::array<Outcome, size> outcomes;
        std::array<uint32_t, size> positions;
        std::array<Classification, size> known;
    };

    void process(PacketBatch *batch, PacketList &passed, PacketList &dropped, PacketList &sent);
    /// Once the graph has stopped, it frees them instead.
    void push_sent(PacketList &sent) const;
    void watch_for_splits(size_t count);
    void annotate(::Packet &packet, const Frame &frame, const Outcome &outcome) const;
    bool follows_real_time() const { return _uses_wall_clock || !_settings.live_sources.empty(); }
    Time lag() const;
    void keep_time(PacketList &sent);
    void wake_for_timers(Time least_span);

    const ChainSettings &_settings;
    Follower *_follower;
    bool _reads_payloads;
    bool _uses_wall_clock; ///< from the start, or since a packet came without a time
    uint32_t _number;      ///< of this engine in its chain
    std::shared_ptr<Engine> _shared_engine;
    Engine &_engine = *_shared_engine;
    Slice _slice{};
    Timer _timer;
    Time _wake_time = 0; ///< in real time: when `_timer` runs
    Time _flush_time = 0;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
