#ifndef WEIR_CHAINTHREAD_HH
#define WEIR_CHAINTHREAD_HH
#include <click/packet_anno.hh>
#include <click/timer.hh>
#include <algorithm>
#include <array>
#include <memory>
#include "../base/annotations.hh"
#include "../base/packetlist.hh"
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
    uint16_t link = link_type::ethernet;
    bool link_from_source = false;
    bool wall_clock = false;
    bool paint = false;
    bool aggregate = false;

    /// A packet as the engine sees it. One `wall_time` serves a whole batch.
    Frame frame_of(const ::Packet &packet, Time wall_time) const;
    Time wall_time() const { return wall_clock ? Timestamp::now().nsecval() : 0; }
};

/// One thread's part of a chain: an engine, the packets that go through it, and its timer.
class alignas(64) ChainThread {
  public:
    /// `thread` is the host's number for it. Throws as `Engine` does.
    ChainThread(const ChainSettings &settings, const Options &options, const Plan &plan,
                int thread);

    void push(PacketBatch *batch);
    void report_dropped(const ::Packet *packet, Anomaly reason);
    void tick();
    /// Around the packets of each block of a shared capture.
    void begin_block(const std::vector<Time> &stamps);
    void end_block();

    Engine &engine() { return _engine; }
    /// Makes packets of what subscribers sent during the engine's last call.
    void collect_sent(PacketList &sent) const;

  private:
    /// The part of a batch that the engine is processing. It is no longer in use when packets are
    /// pushed, so a cycle in the graph may safely reuse it.
    struct Slice {
        static constexpr size_t size = 256;
        std::array<::Packet *, size> packets;
        std::array<Frame, size> frames;
        std::array<Outcome, size> outcomes;
        std::array<uint32_t, size> positions;
    };

    void process(PacketBatch *batch, PacketList &passed, PacketList &dropped, PacketList &sent);
    void watch_for_splits(size_t count);
    void annotate(::Packet &packet, const Outcome &outcome) const;
    bool follows_real_time() const {
        return _settings.wall_clock || !_settings.live_sources.empty();
    }
    Time lag() const;
    void keep_time(PacketList &sent);
    void wake_for_timers(Time least_span);

    const ChainSettings _settings;
    Follower *_follower;
    bool _reads_payloads;
    uint64_t _id_bits; ///< this engine's number, as placed in a flow ID
    Engine _engine;
    Slice _slice{};
    Timer _timer;
    Time _wake_time = 0; ///< in real time: when `_timer` runs
    Time _flush_time = 0;
};

inline Frame ChainSettings::frame_of(const ::Packet &packet, Time wall_time) const {
    Frame frame;
    frame.bytes = {packet.data(), packet.length()};
    frame.time =
        wall_clock ? wall_time : std::clamp<Time>(packet.timestamp_anno().nsecval(), 0, never - 1);
    frame.wire_length =
        std::max<uint32_t>(packet.length() + EXTRA_LENGTH_ANNO(&packet), packet.length());
    frame.link = link_from_source ? anno::link(packet).value_or(link) : link;
    return frame;
}

} // namespace weir::host

CLICK_ENDDECLS
#endif
