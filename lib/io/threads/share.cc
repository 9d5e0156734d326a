#include "io/threads/share.hh"

#include <functional>
#include <type_traits>

namespace weir::io {

Options share_of(Options chain, uint32_t thread, uint32_t threads) {
    chain.thread = thread;
    chain.threads = threads;
    chain.flows.capacity = (chain.flows.capacity + threads - 1 - thread) / threads;
    chain.decode.fragment_memory /= threads;
    chain.forest_memory /= threads;
    if (chain.tcp) {
        chain.tcp->memory /= threads;
        chain.tcp->history_memory /= threads;
    }
    return chain;
}

} // namespace weir::io
