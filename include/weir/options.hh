// Every limit and policy of the engine, with its default. docs/limits.md says what happens at each.
// The elements replace the default amounts of memory with shares of the process's cap.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "weir/decode_options.hh"
#include "weir/memory_gauge.hh"

namespace weir::engine {

class Follower;
class LostFlows;
namespace layers {
struct Stack;
class FlowData;
} // namespace layers

/// A timeout of 0 never expires.
struct FlowOptions {
    static constexpr uint32_t max_capacity = 1 << 28;

    uint32_t capacity = 1 << 22;           ///< flows
    Time idle_timeout = 300 * second;      ///< everything but tracked TCP
    Time tcp_timeout = 7440 * second;      ///< established; outlasts keep-alives (RFC 5382)
    Time handshake_timeout = 120 * second; ///< outlasts the longest wait between SYNs
    Time closed_timeout = 120 * second;    ///< late retransmissions still find their flow
    Time active_timeout = 0;               ///< from a flow's first packet
    /// The idle timeout of a connection that is being inspected or is blocked. It applies only
    /// where it is longer than the connection's ordinary timeout.
    Time inspected_timeout = 0;
    bool forwarding = false;        ///< inline: receivers get only what passes here
    bool require_checksums = false; ///< TCP ignores a segment marked `bad_checksum`
    uint64_t hash_seed = 0;         ///< make it secret, or senders can choose flows that collide
    /// The source writes the segments itself, so none is damaged or sent twice. TCP then checks no
    /// checksum and keeps no copy, and an inline chain lets no retransmission pass.
    bool reliable_source = false;
    /// An ICMP flow that starts with a reply has that reply's receiver as its client.
    bool infers_icmp_client = true;
};

/// Which bytes win where a segment overlaps others that wait behind a hole.
enum class Overlap : uint8_t { first, last };

struct TcpOptions {
    bool reassemble = true; ///< false follows states, holes and gaps, but keeps no bytes
    bool verify = false;    ///< check checksums and compare retransmissions; inline, it always does
    Overlap overlap = Overlap::first;
    uint64_t depth = 0;                       ///< bytes delivered per stream; 0 is all
    uint64_t hold = 32 * mebibyte;            ///< bytes waiting behind holes, per stream
    uint32_t holes = 1 << 18;                 ///< per stream
    uint64_t memory = 256 * mebibyte;         ///< for all that waits, bookkeeping included
    Time reorder_wait = second;               ///< for bytes that their receiver has acknowledged
    Time one_sided_wait = 120 * second;       ///< for a hole, if the receiver is never seen
    uint64_t history_memory = 256 * mebibyte; ///< for all that subscribers may peek back at
};

struct Options {
    DecodeOptions decode;
    FlowOptions flows;
    std::optional<TcpOptions> tcp;           ///< without it, TCP is a protocol like any other
    uint64_t forest_memory = 256 * mebibyte; ///< for the different sets of subscriptions in use
    uint32_t thread = 0;                     ///< which of its chain's engines this is
    uint32_t threads = 1;
    uint32_t chain = 0; ///< which chain of its graph this is, so that each has its own flow IDs
    Follower *follower = nullptr; ///< set by a chain whose engines share one capture
    uint64_t memory_cap = 0;      ///< for the whole process, as `gauge` reads it; 0 is none
    std::shared_ptr<MemoryGauge> gauge = nullptr;
    std::shared_ptr<LostFlows> lost_flows = nullptr; ///< set by a chain, whose engines share it
    std::shared_ptr<const layers::Stack> stack = nullptr; ///< generated layers
    const layers::FlowData *layer_data = nullptr; ///< set by the engine, for its subscribers

    /// This engine's share of `percent` per cent of the process's cap, in bytes. It is the default
    /// limit of each part that keeps state. An engine without a cap reckons with 4 GiB.
    uint64_t memory_share(unsigned percent) const {
        return (memory_cap != 0 ? memory_cap : 4096 * mebibyte) / 100 * percent / threads;
    }
    /// This engine's part of a limit that is `configured` for the whole chain. If that is 0, it is
    /// `memory_share(percent)`.
    uint64_t memory_limit(uint64_t configured, unsigned percent) const {
        return configured != 0 ? configured / threads : memory_share(percent);
    }
    /// Turns on the TCP stage. The two memory limits are for the whole chain, and one that is 0
    /// becomes a share of the cap.
    void enable_tcp(TcpOptions configured) {
        configured.memory = memory_limit(configured.memory, 70);
        configured.history_memory = memory_limit(configured.history_memory, 25);
        tcp = configured;
    }
};

} // namespace weir::engine
