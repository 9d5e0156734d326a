// The graph's side of the link to Snort. It knows nothing of Click, and its header nothing of DPDK.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "io/snort/link_types.hh"

namespace weir::io::snort {

class Lane;
struct FlowState;
struct LinkContext;
struct Record;

/// One thread uses a link. It calls `poll` after `submit`, `announce` and `serve`, and again for as
/// long as that returns true; it calls `serve` when `descriptor` is readable.
class Link {
  public:
    /// Starts DPDK if nobody has, and opens the socket unless it is given. Throws on failure.
    Link(const LinkOptions &options, Sink &sink, std::shared_ptr<UnixListener> listener = {});
    ~Link();

    void submit(const Offer &offer);
    /// Tells a Snort 3 that a flow starts, ahead of its packets, or that it has ended, behind them.
    void announce(const Flow &flow, bool ended);
    /// Passes the end of a flow to `Sink::finish_flow`, behind every packet that has been submitted.
    void end_flow(const Ending &ending);
    /// The flows' IDs now come from another engine.
    void forget_flows();
    /// Whether a packet of this flow has been submitted.
    bool knows(FlowId id) const;
    /// Moves packets both ways. False means that `descriptor` will say when there is more to do.
    bool poll();

    int descriptor() const { return _events.descriptor(); }
    /// Lets Snorts come and go.
    void serve();
    /// Disconnects the Snorts and drops the packets in flight. With `may_return`, the Snorts are
    /// told to attach to the graph that replaces this one.
    void close(bool may_return = false);

    /// Whether a source that can be paused, such as a capture, should pause.
    bool is_congested() const;
    const LinkCounters &counters() const;
    std::vector<Peer> attached() const;
    /// Whether no packet or note is left in it.
    bool is_empty() const;
    /// Counts the packets in flight by walking the queues, independently of the counters.
    uint64_t count_in_flight() const;
    /// The buffers that hold copies of packets. It is 0 whenever nothing is in flight.
    uint32_t buffers_in_use() const;

  private:
    FlowState *flow_of(const Offer &offer);
    uint8_t lane_for(uint32_t hash) const;
    void mark_checked(Record &record, FlowState *flow, bool checked);

    bool handshake(File &socket);
    std::string assign_slot(File &socket, const Hello &hello);

    std::unique_ptr<LinkContext> _context;
    std::vector<std::unique_ptr<Lane>> _lanes;
    std::shared_ptr<UnixListener> _listener;
    Poller _events;
    File _ticks;
    std::deque<File> _callers; ///< connected, but yet to say hello
    std::vector<FlowNote> _ended;
    uint32_t _last_number = 0;
    Time _idle_since = 0; ///< 0 while packets move
};

} // namespace weir::io::snort
