// Threads beside those that carry packets, and a way to reach every thread.
#pragma once

#include <csignal>

#include "weir/namespaces.hh"

namespace weir::base {

/// While this object exists, the calling thread blocks the signals that are meant for the host.
/// Threads that it starts meanwhile inherit the mask and keep it.
class SignalShield {
  public:
    SignalShield();
    SignalShield(const SignalShield &) = delete;
    SignalShield &operator=(const SignalShield &) = delete;
    ~SignalShield();

  private:
    sigset_t _before;
};

/// A thread that was started by a pinned thread is pinned to the same core. This lets the calling
/// thread run on all other cores instead.
void leave_pinned_core();

/// Makes each thread of the process call `step`, from a signal handler, since Linux keeps some
/// settings for each thread alone. `step` returns false and sets `errno` if it fails. Throws
/// `std::runtime_error`, which starts with `purpose`, unless every thread succeeds.
void on_every_thread(bool (*step)(), const char *purpose);

} // namespace weir::base
