#include "apps/function/instance.hh"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace weir::apps {
namespace {

/// The text of the current exception. Call it in a `catch` block. The result is valid until that
/// block ends.
const char *current_fault() {
    try {
        throw;
    } catch (const std::exception &error) {
        return error.what();
    } catch (...) {
        return "an exception of unknown type";
    }
}

// Throws a new exception, because the function's own would outlive the module that holds its code.
std::unique_ptr<Subscriber> make(const Function &function, const Options &options) try {
    return function.type.make(options);
} catch (...) {
    throw std::runtime_error(
        fmt::format("{}: its constructor threw {:?}", function.path, current_fault()));
}

} // namespace

FunctionInstance::FunctionInstance(std::shared_ptr<const Function> function, const Options &options,
                                   FaultReport report)
    : _function(std::move(function)), _subscriber(make(*_function, options)),
      _report(std::move(report)), _marks(options.flows.capacity) {}

template <typename Call>
bool FunctionInstance::guarded(Call call) {
    try {
        call();
        return true;
    } catch (...) {
        _report(*_function, current_fault(), !std::exchange(_has_thrown, true));
        return false;
    }
}

FunctionInstance::Mark &FunctionInstance::mark(uint32_t slot) {
    _has_marks = true;
    return _marks[slot];
}

void FunctionInstance::handle(const Event &event, Control &control) {
    if (event.flow) {
        if (_has_marks && _marks[event.slot].unsubscribed)
            return;
        inherit(event.slot);
    }
    if (event.flow && event.kind == EventKind::data) {
        if (event.chunk.offset != 0 && event.flow->serial <= _newest_forgotten &&
            !std::exchange(mark(event.slot).knows_of_loss, true))
            control.report(Anomaly::state_evicted);
        _newest_read = std::max(_newest_read, event.flow->serial);
    }

    if (guarded([&] { _subscriber->handle(event, control); }))
        return;
    if (event.flow)
        set_subscribed(event.slot, false);
    control.report_uninspected(Anomaly::function_failed);
}

void FunctionInstance::forget(uint32_t slot) {
    inherit(slot);
    guarded([&] { _subscriber->forget(slot); });
    // Read before writing, because reading a page that was never written allocates no memory.
    if (_has_marks &&
        (_marks[slot].deadline != 0 || _marks[slot].unsubscribed || _marks[slot].knows_of_loss))
        _marks[slot] = {};
}

void FunctionInstance::describe(uint32_t slot, Fields &fields) {
    inherit(slot);
    guarded([&] { _subscriber->describe(slot, fields); });
}

void FunctionInstance::flush() {
    guarded([&] { _subscriber->flush(); });
}

void FunctionInstance::succeed(FunctionInstance &old) {
    const FunctionType &from = old.function().type;
    const FunctionType &to = function().type;
    if (from.carry && to.carry &&
        old.guarded([&] { from.carry(*old._subscriber, _saved_state.pack()); }))
        guarded([&] { to.carry(*_subscriber, _saved_state.unpack()); });
    _newest_read = old._newest_read;
    _newest_forgotten = from.give && to.take ? old._newest_forgotten : old._newest_read;
    // A timer means nothing to a version that lacks the context which it was set for.
    if (from.give && to.take) {
        _predecessor = &old;
        std::swap(_marks, old._marks);
        std::swap(_has_marks, old._has_marks);
    }
}

void FunctionInstance::move_context(uint32_t slot) {
    FunctionInstance &old = *_predecessor;
    bool given = false;
    const auto give = [&] {
        given = old.function().type.give(*old._subscriber, slot, _saved_state.pack());
    };
    const auto take = [&] { function().type.take(*_subscriber, slot, _saved_state.unpack()); };
    if (!old.guarded(give) || (given && !guarded(take)))
        set_deadline(slot, 0);
}

} // namespace weir::apps
