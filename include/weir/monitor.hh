// A subscriber with a context for each flow.
#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "weir/options.hh"
#include "weir/per_flow.hh"
#include "weir/subscriber.hh"

namespace weir::engine {

/// A `T` of any type for those flows that ask for one. The others cost four bytes at most.
template <typename T>
class Contexts {
  public:
    explicit Contexts(uint32_t capacity) : _handles(capacity) {}

    /// The flow's context, which is made on first use. The reference is valid until `erase`.
    T &operator[](uint32_t slot) {
        uint32_t &handle = _handles[slot];
        if (handle == 0) {
            if (_free.empty()) {
                _pool.emplace_back();
                _free.push_back(_pool.size());
            }
            _pool[_free.back() - 1].emplace(); // first, since it may throw
            handle = _free.back();
            _free.pop_back();
        }
        return *find(slot);
    }
    T *find(uint32_t slot) { return const_cast<T *>(std::as_const(*this).find(slot)); }
    const T *find(uint32_t slot) const {
        const uint32_t handle = _handles[slot];
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a handle leads to a value
        return handle == 0 ? nullptr : &*_pool[handle - 1];
    }
    void erase(uint32_t slot) {
        if (_handles[slot] == 0)
            return;
        _pool[_handles[slot] - 1].reset();
        _free.push_back(std::exchange(_handles[slot], 0));
    }

    size_t size() const { return _pool.size() - _free.size(); }
    template <typename Visitor>
    void for_each(Visitor &&visit) const {
        for (const std::optional<T> &context : _pool)
            if (context)
                visit(*context);
    }

  private:
    PerFlow<uint32_t> _handles; ///< an index into `_pool`, plus one
    std::deque<std::optional<T>> _pool;
    std::vector<uint32_t> _free;
};

/// Gets a `Context` with each event of a flow: made at the first, and destroyed when the flow ends
/// or unsubscribes. Events outside any flow are left out.
template <typename Context>
class Monitor : public Subscriber {
  public:
    explicit Monitor(const Options &options) : _contexts(options.flows.capacity) {}

    /// Must not throw.
    virtual void on(const Event &event, Context &context, Control &control) = 0;

    void handle(const Event &event, Control &control) final {
        if (event.flow)
            on(event, _contexts[event.slot], control);
    }
    void forget(uint32_t slot) override { _contexts.erase(slot); }

    const Contexts<Context> &contexts() const { return _contexts; }

  private:
    Contexts<Context> _contexts;
};

} // namespace weir::engine
