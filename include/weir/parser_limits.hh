// The limits of the protocol parsers, and their counters. docs/protocols.md explains each.
#pragma once

#include <cstdint>

#include "weir/options.hh"

namespace weir::base {
class PoolGroup;
} // namespace weir::base

namespace weir::proto {

struct ParserLimits {
    uint64_t memory = 256 * mebibyte;         ///< for all unfinished messages of one protocol
    uint64_t summary_memory = 256 * mebibyte; ///< for what is remembered of its flows
    uint64_t head_size = mebibyte;            ///< an HTTP head, or a TLS handshake message
    uint64_t inflate_size = UINT64_MAX;       ///< what one HTTP body may decompress to
    /// The bodies of a stream may decompress to `inflate_allowance`, and `inflate_ratio` more for
    /// each byte of the stream. No gzip stream can reach the ratio: deflate ends at 1,032.
    uint64_t inflate_allowance = 64 * mebibyte;
    uint32_t inflate_ratio = 1100;
    /// How far into a midstream flow the first HTTP message is searched for.
    uint64_t search_depth = 64 * uint64_t{1024};
    /// Each packet is forwarded once it has been read, so subscribers must not wait for its bytes.
    bool is_inline = false;
    /// The pools of all protocols that have the default memory, which are limited together. Or null.
    base::PoolGroup *pools = nullptr;
};

struct ParserCounters {
    uint64_t flows = 0; ///< that called `ParserContext::confirm`
    uint64_t messages = 0;
    uint64_t malformed = 0; ///< each is a `bad_message`
    uint64_t resumed = 0;   ///< messages found by searching, after a gap or a fault
    uint64_t undecoded = 0; ///< each is a `bad_encoding`
    uint64_t evictions = 0; ///< each is a `state_evicted`, once the flow needs what was dropped
    // Each of these is a `message_limit`.
    uint64_t oversized = 0;
    uint64_t inflate_limited = 0;
    uint64_t pipeline_limited = 0;
    uint64_t pointer_limited = 0;

    uint64_t limited() const {
        return oversized + inflate_limited + pipeline_limited + pointer_limited;
    }
    bool has_any() const {
        return (flows | messages | malformed | resumed | undecoded | evictions | limited()) != 0;
    }
    ParserCounters &operator+=(const ParserCounters &more) {
        flows += more.flows;
        messages += more.messages;
        malformed += more.malformed;
        resumed += more.resumed;
        undecoded += more.undecoded;
        evictions += more.evictions;
        oversized += more.oversized;
        inflate_limited += more.inflate_limited;
        pipeline_limited += more.pipeline_limited;
        pointer_limited += more.pointer_limited;
        return *this;
    }
};

} // namespace weir::proto
