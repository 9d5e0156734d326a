// What outputs must know about the end of a run, so that a reader who has stopped cannot delay it.
#pragma once

#include <chrono>
#include <optional>

namespace weir::output {

/// Once a run is ending, a reader that takes nothing for this long is given up.
constexpr std::chrono::seconds reader_timeout{2};

/// Notes SIGTERM and SIGINT before the host handles them, since the host cannot act on a signal
/// while an output holds its thread back. Call it once the host has set its handlers.
void watch_stop_signals();
/// When the first of those signals came.
std::optional<std::chrono::steady_clock::time_point> stop_signal_time();

/// Call it before privileges are dropped.
void prepare_standard_error();
/// From now on, a message is dropped if standard error is a pipe or a socket that is full. A stop
/// signal has the same effect. It needs `prepare_standard_error`.
void never_wait_for_standard_error();

/// Waits until a write would not block. Returns false if a stop signal has ended the wait.
bool wait_until_writable(int descriptor);

/// While one exists, flows are being ended and no packet is waiting. The outputs of a live run
/// then wait for a slow reader, where they would otherwise drop records.
class FinalFlush {
  public:
    FinalFlush();
    FinalFlush(const FinalFlush &) = delete;
    FinalFlush &operator=(const FinalFlush &) = delete;
    ~FinalFlush();

    static bool is_active();
};

} // namespace weir::output
