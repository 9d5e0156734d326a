#include "io/threads/share.hh"

#include <functional>
#include <type_traits>

namespace weir {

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

// As words, so that a new counter cannot be forgotten.
Counters &operator+=(Counters &total, const Counters &more) {
    static_assert(std::has_unique_object_representations_v<Counters>);
    using Words = std::array<uint64_t, sizeof(Counters) / sizeof(uint64_t)>;
    Words sums;
    Words addends;
    std::memcpy(sums.data(), &total, sizeof total);
    std::memcpy(addends.data(), &more, sizeof more);
    std::transform(sums.begin(), sums.end(), addends.begin(), sums.begin(), std::plus());
    std::memcpy(static_cast<void *>(&total), sums.data(), sizeof total);
    return total;
}

} // namespace weir
