// Threads beside those that carry packets, and a way to reach every thread.
#pragma once

#include <csignal>

#include "weir/namespaces.hh"

namespace weir::base {

/// While it lasts, the calling thread takes no signal that is meant for the host. Threads that
/// start meanwhile inherit that, for good.
class SignalShield {
  public:
    SignalShield();
    SignalShield(const SignalShield &) = delete;
    SignalShield &operator=(const SignalShield &) = delete;
    ~SignalShield();

  private:
    sigset_t _before;
};

/// A thread that a pinned one started shares that one's core. This moves it to any other.
void leave_pinned_core();

/// Makes each thread of the process call `step`, from a signal handler, since Linux keeps some
/// settings for each thread alone. `step` returns false and sets `errno` if it fails. Throws
/// `std::runtime_error`, which starts with `purpose`, unless every thread succeeds.
void on_every_thread(bool (*step)(), const char *purpose);

} // namespace weir::base
