// The stable names of the engine's enumerations.
#include <iterator>

#include "weir/event.hh"

namespace weir::engine {

std::string_view name_of(EventKind kind) {
    static constexpr std::string_view names[] = {"packet", "orphan", "start", "state",
                                                 "rexmit", "data",   "close", "error",
                                                 "timer",  "end",    "layer", "datagram"};
    static_assert(std::size(names) == event_kind_count);
    return names[static_cast<size_t>(kind)];
}

std::string_view name_of(TcpState state) {
    static constexpr std::string_view names[] = {
        "listen",     "syn_sent", "syn_received", "established", "fin_wait_1", "fin_wait_2",
        "close_wait", "closing",  "last_ack",     "time_wait",   "closed"};
    return names[static_cast<size_t>(state)];
}

std::string_view name_of(EndReason reason) {
    static constexpr std::string_view names[] = {"timeout", "forced", "shutdown", "tcp_reuse",
                                                 "reload"};
    return names[static_cast<size_t>(reason)];
}

std::string_view name_of(Direction direction) {
    return direction == to_server ? "to_server" : "to_client";
}

std::string_view name_of(Hook hook) {
    return hook == Hook::sender ? "sender" : "receiver";
}

} // namespace weir::engine
