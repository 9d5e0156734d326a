#ifndef WEIR_PERTHREAD_HH
#define WEIR_PERTHREAD_HH
// What an element with ports keeps for each thread that pushes to it.
#include <click/glue.hh>
#include <functional>
#include <memory>
#include <vector>
#include "io/threads/gate.hh"
CLICK_DECLS

namespace weir::host {

/// An element with ports holds the result while it changes state that handlers read.
/// `with_engines_still` waits until it is destroyed. Do not push packets while holding it.
io::Gate::Turn take_turn();

/// Change a `T` only after `take_turn`, if a handler reads it.
template <typename T>
class PerThread {
  public:
    /// Call it in `initialize`, for each of `threads_of(element)`.
    T &add(int thread, std::unique_ptr<T> share) {
        // Click may not know of every thread that pushes, such as one that calls a handler.
        _by_thread.resize(click_max_cpu_ids(), share.get());
        _by_thread[thread] = share.get();
        return *_shares.emplace_back(std::move(share));
    }
    void clear() { *this = {}; }

    /// The calling thread's `T`.
    T &own() const { return *_by_thread[click_current_cpu_id()]; }
    const std::vector<std::unique_ptr<T>> &all() const { return _shares; }
    /// The sum of `count(share)` over all threads. Call it only while the engines are paused.
    template <typename Count>
    uint64_t total(Count count) const {
        uint64_t sum = 0;
        for (const std::unique_ptr<T> &share : _shares)
            sum += std::invoke(count, *share);
        return sum;
    }

  private:
    std::vector<std::unique_ptr<T>> _shares;
    std::vector<T *> _by_thread;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
