#ifndef WEIR_SOURCEELEMENT_HH
#define WEIR_SOURCEELEMENT_HH
#include <click/args.hh>
#include <click/batchelement.hh>
#include <click/packet_anno.hh>
#include <click/task.hh>
#include <atomic>
#include <deque>
#include "annotations.hh"
#include "packetlist.hh"
#include "weir/packet.hh"
CLICK_DECLS

/// The base of sources that can push from several threads, and keep each flow on one of them. A
/// *lane* is one of those threads, counted from 0.
class SourceElement : public BatchElement {
  public:
    SourceElement() { in_batch_mode = BATCH_MODE_YES; }

    const char *port_count() const override { return PORTS_0_1; }
    const char *processing() const override { return PUSH; }
    void *cast(const char *name) override;
    bool get_spawning_threads(Bitvector &threads, bool is_output, int port) override;

    /// Whether its timestamps are the present time.
    virtual bool is_live() const = 0;
    /// Whether a live source has packets waiting for the calling thread. The caller must hold the
    /// result of `take_turn`.
    virtual bool is_behind() const = 0;
    /// Whether a path is one of its input files, by any name, or would be one if it existed. Valid
    /// once this is configured.
    virtual bool reads(const String &) const { return false; }
    /// Whether it has begun to read a capture.
    virtual bool has_started() const { return false; }

    /// Whether it was given nothing to read, in a graph that can do without it.
    virtual bool is_unused() const { return false; }
    /// Whether it writes the segments itself, so that none is damaged or sent twice.
    virtual bool is_reliable() const { return false; }
    /// Whether its packets come from another Weir, which has found their flows and says when they end.
    virtual bool classifies() const { return false; }
    /// If so, what is known of a packet in the batch that it is pushing.
    virtual weir::Classification classification_of(const Packet &) const { return {}; }

    unsigned lanes() const { return _lanes; }
    unsigned burst() const { return _burst; }
    bool quiet() const { return _quiet; }
    /// The calling thread's lane.
    unsigned lane() const { return _lanes == 1 ? 0 : click_current_cpu_id(); }
    Task &task(unsigned lane) { return _tasks[lane]; }
    void wake_all();
    /// Has `selected` called on a lane's thread while a descriptor is readable.
    void watch(unsigned lane, int descriptor);
    void unwatch(unsigned lane, int descriptor);

    /// A packet that shows a frame's bytes, or a copy of them where stock elements may need headroom.
    /// `release` is called once the bytes are no longer needed. Null if memory is short.
    Packet *wrap(const weir::Frame &frame, Packet::buffer_destructor_type release,
                 void *owner) const;
    /// Gives a new packet its frame's time, link type and length on the wire.
    static void describe(Packet &packet, const weir::Frame &frame);
    /// Pushes the packets, and leaves the list empty.
    void send(weir::host::PacketList &packets) { packets.send(*this, 0, _sends_singly); }

  protected:
    /// Reads THREADS, BURST and QUIET, and completes the `Args` chain.
    int complete(Args &args, ErrorHandler *errh);
    /// For a source that can be paused, with ACTIVE and through its handler.
    void start_active(bool active) { _active = active; }
    bool is_active() const { return _active; }
    void add_pause_handlers(const char *name);
    void initialize_tasks(bool schedule, ErrorHandler *errh);

  private:
    int thread_of(unsigned lane) const;

    unsigned _lanes = 1;
    unsigned _burst = 256;
    bool _quiet = false;
    std::atomic<bool> _active{true};
    bool _needs_headroom = false;
    bool _sends_singly = false;
    std::deque<Task> _tasks;
};

inline Packet *SourceElement::wrap(const weir::Frame &frame, Packet::buffer_destructor_type release,
                                   void *owner) const {
    auto *data = const_cast<uint8_t *>(frame.bytes.data);
    Packet *packet = _needs_headroom ? Packet::make(data, frame.bytes.size)
                                     : Packet::make(data, frame.bytes.size, release, owner);
    if (_needs_headroom)
        release(data, frame.bytes.size, owner);
    if (packet)
        describe(*packet, frame);
    return packet;
}

inline void SourceElement::describe(Packet &packet, const weir::Frame &frame) {
    packet.set_timestamp_anno(Timestamp::make_nsec(frame.time));
    SET_EXTRA_LENGTH_ANNO(&packet, frame.wire_length - frame.bytes.size);
    weir::anno::set_link(packet, frame.link);
    if (frame.link == weir::link_type::ethernet)
        packet.set_mac_header(packet.data());
}

CLICK_ENDDECLS
#endif
