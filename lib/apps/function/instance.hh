// One function in one engine.
#pragma once

#include <functional>
#include <memory>

#include "apps/function/function.hh"
#include "apps/function/saved_state.hh"

namespace weir::apps {

/// Is told of each exception that leaves a function, and whether it is the instance's first.
using FaultReport = std::function<void(const Function &, const char *what, bool first)>;

/// Stands between the engine and a function's subscriber. It keeps what the engine would keep for a
/// subscription of its own, catches exceptions, and moves in the contexts of its predecessor.
class FunctionInstance {
  public:
    /// Throws `std::runtime_error` if the function's constructor throws anything.
    FunctionInstance(std::shared_ptr<const Function> function, const Options &options,
                     FaultReport report);

    const Function &function() const { return *_function; }

    void handle(const Event &event, Control &control);
    void forget(uint32_t slot);
    void describe(uint32_t slot, Fields &fields);
    void flush();

    /// When its timer for a flow is due, or 0.
    Time deadline(uint32_t slot) const { return _has_marks ? _marks[slot].deadline : 0; }
    void set_deadline(uint32_t slot, Time deadline) { mark(slot).deadline = deadline; }
    void set_subscribed(uint32_t slot, bool on) {
        mark(slot).unsubscribed = !on;
        if (!on)
            set_deadline(slot, 0);
    }

    /// Takes the place of an older version, in constant time. `old` must live until
    /// `release_predecessor` is called.
    void succeed(FunctionInstance &old);
    /// Moves a flow's context from the older version, if it is still there.
    void inherit(uint32_t slot) {
        if (_predecessor)
            move_context(slot);
    }
    bool is_inheriting() const { return _predecessor; }
    void release_predecessor() { _predecessor = nullptr; }

  private:
    struct Mark {
        Time deadline;
        bool unsubscribed;
        bool knows_of_loss; ///< the loss of its predecessor's context was reported
    };

    Mark &mark(uint32_t slot);
    void move_context(uint32_t slot);
    /// Returns false if `call` threw.
    template <typename Call>
    bool guarded(Call call);

    std::shared_ptr<const Function> _function; ///< first, so that the code outlasts what it made
    std::unique_ptr<Subscriber> _subscriber;
    FaultReport _report;
    bool _has_thrown = false;
    PerFlow<Mark> _marks;
    /// Most functions never set a mark, so this saves them a cache miss for each event.
    bool _has_marks = false;
    uint64_t _newest_read = 0; ///< the highest serial of a flow whose stream it has read
    /// The `_newest_read` of an older version that handed no contexts over.
    uint64_t _newest_forgotten = 0;
    FunctionInstance *_predecessor = nullptr;
    SavedState _saved_state;
};

} // namespace weir::apps
