#include "proxy/core/counters.hh"

namespace weir::proxy {

const std::array<CounterName, counter_count> counter_names = {{
    {"connections", "Connections that clients have made."},
    {"requests", "Exchanges that have begun: requests, and relayed connections."},
    {"replies_2xx", "Final replies of this class, and 101."},
    {"replies_3xx", "Replies of this class."},
    {"replies_4xx", "Replies of this class, with the proxy's own."},
    {"replies_5xx", "Replies of this class, with the proxy's own."},
    {"cut_exchanges", "Exchanges that ended before their reply was complete."},
    {"not_allowed", "Connections from an address outside ALLOW or PROXY_PROTOCOL."},
    {"failed_handshakes", "TLS handshakes with clients that failed."},
    {"malformed", "Requests, frames and PROXY headers that were malformed."},
    {"heads_too_large", "Requests beyond MAX_HEAD or MAX_FIELDS."},
    {"head_timeouts", "Clients that did not send a whole head within HEAD_TIMEOUT."},
    {"stall_timeouts", "Clients that stopped sending a body, or reading, for STALL_TIMEOUT."},
    {"idle_timeouts", "Connections that were closed at IDLE_TIMEOUT or TUNNEL_TIMEOUT."},
    {"pipeline_pauses", "How often a client reached MAX_PIPELINED."},
    {"refused_streams", "HTTP/2 streams beyond MAX_STREAMS."},
    {"floods", "HTTP/2 connections that were closed for sending too many useless frames."},
    {"closed_for_connections", "Connections that were closed to stay within CONNECTIONS."},
    {"closed_for_memory", "Connections that were closed to stay within MEMORY."},
    {"blocked", "Exchanges that the chain behind an InspectStream blocked."},
    {"stage_faults", "Exceptions from stages."},
    {"server_connections", "Connections that were opened to servers."},
    {"failed_connects", "Those that failed or timed out, TLS included."},
    {"broken_connections", "Connections that servers closed with requests unanswered."},
    {"bad_replies", "Replies from servers that were malformed."},
    {"reply_timeouts", "Servers that sent nothing for REPLY_TIMEOUT."},
    {"retries", "Requests that were sent again."},
    {"retries_denied", "Requests that were not sent again because too many others were."},
    {"no_server", "Requests for which no server was in service."},
    {"queue_overflows", "Requests that found the QUEUE full, or waited in it for too long."},
    {"moved_requests", "Requests that left a shared connection because a slow client held it up."},
    {"cache_hits", "Replies that came from a cache without asking a server."},
    {"cache_misses", "Requests that a cache could have answered, and sent to a server."},
    {"cache_revalidations", "Stored replies that a server confirmed with 304."},
    {"cache_stale_hits", "Stale replies that were served because no server answered."},
}};

} // namespace weir::proxy
