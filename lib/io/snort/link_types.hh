// What a host gives the link, and what it gets back.
#pragma once

#include <string>

#include "base/unix_listener.hh"
#include "io/snort/posix.hh"
#include "weir/engine.hh"

namespace weir::io::snort {

enum class Metadata : uint8_t { off, checked, thesis };
enum class Share : uint8_t { split, copy };
enum class Fail : uint8_t { closed, open };

struct LinkOptions {
    static constexpr uint32_t max_snorts = 16;
    static constexpr uint32_t max_capacity = 1 << 20;

    std::string socket = default_socket;
    SocketAccess access;
    uint32_t snorts = 1;
    Share share = Share::split;
    Metadata metadata = Metadata::off;
    bool offload = false;
    uint64_t depth = 0; ///< bytes of frames that Snort sees of each flow; 0 is all
    Fail fail = Fail::closed;
    bool wait = false;        ///< the source can be held back, so wait for Snort
    bool patient = false;     ///< nothing is forwarded, so packets may queue while Snort is absent
    bool is_inline = false;   ///< the graph forwards what passes, so a passive Snort is refused
    bool has_labels = true;   ///< the graph has an engine that can describe its flows
    uint32_t capacity = 4096; ///< packets in flight for each Snort
    Time timeout = second;    ///< for a verdict, unless `wait`
    uint32_t flow_slots = FlowOptions{}.capacity;
};

/// A packet for Snort. Its bytes stay where they are until the link hands it back.
struct Offer {
    void *packet = nullptr; ///< the host's own
    Frame frame;
    const uint8_t *own_buffer = nullptr; ///< where its buffer starts, if no clone shares that
    FlowId flow{};
    uint32_t number = 0; ///< of its flow; 0 leaves the numbering to the link
    Direction direction = to_server;
    uint8_t paint = 0;
    bool in_flow = false;
    bool first = false;
    bool last = false;
    bool skip = false; ///< the graph wants it to pass unseen
};

enum class Fate : uint8_t { passed, bypassed, blocked, dropped };

/// An attached Snort.
struct Peer {
    uint8_t child; ///< see `Hello`
    pid_t process;
};

/// The host's side. None of these may call the link.
class Sink {
  public:
    /// Called once for each offer, and in order within a flow.
    /// `verdict` is `pass` for a packet that got none.
    virtual void finish(void *packet, Fate fate, Verdict verdict) = 0;
    /// Called once for each `Link::end_flow`, after `finish` for all of the flow's packets.
    virtual void finish_flow(const Ending &) {}
    /// The engine that has the flows, if `LinkOptions::has_labels`.
    virtual const Engine *engine() const { return nullptr; }
    /// From `offset` on, the packet is to hold `bytes` and nothing else; they are never more than
    /// it has. Returns the packet, which may have moved, or null if it was lost.
    virtual void *replace(void *packet, uint32_t offset, Bytes bytes) = 0;
    /// Snort made an Ethernet frame that goes the way of `cause`, or back.
    virtual void inject(void *cause, Bytes frame, bool reverse) = 0;
    /// One line for the user.
    virtual void report(const std::string &message) = 0;

  protected:
    ~Sink() = default;
};

struct LinkCounters {
    uint64_t sent = 0; ///< the sum of the next four and `in_flight`
    uint64_t passed = 0;
    uint64_t bypassed = 0;
    uint64_t blocked = 0;
    uint64_t dropped = 0;

    // Why Snort did not judge a packet.
    uint64_t offloaded = 0;   ///< its flow's verdict was known
    uint64_t skipped = 0;     ///< the graph chose so
    uint64_t overflows = 0;   ///< the queue was full
    uint64_t uninspected = 0; ///< no Snort could; the fail policy decided

    uint64_t checked = 0;
    uint64_t strays = 0; ///< packets of a keyed flow that could not be flagged
    uint64_t copies = 0;
    uint64_t injected = 0;
    uint64_t refusals = 0;

    uint64_t in_flight() const { return sent - passed - bypassed - blocked - dropped; }
};

} // namespace weir::io::snort
