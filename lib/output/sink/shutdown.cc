#include "output/sink/shutdown.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace weir::output {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::rep> signal_time;
std::atomic<unsigned> final_flushes;
struct sigaction host_actions[2];

// Other processes share the flags of standard error, so a pipe is opened a second time.
std::atomic<int> nonblocking_error_pipe{-1};

struct sigaction &host_action(int number) {
    return host_actions[number == SIGTERM];
}

void note_signal(int number) {
    const int error = errno;
    Clock::rep none = 0;
    signal_time.compare_exchange_strong(none, Clock::now().time_since_epoch().count());
    never_wait_for_standard_error();
    errno = error;
    host_action(number).sa_handler(number);
}

void run_before_host(int number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if ((action.sa_flags & SA_SIGINFO) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN)
        return;
    host_action(number) = action;
    action.sa_handler = note_signal;
    sigaction(number, &action, nullptr);
}

bool is_writable_within(int descriptor, int milliseconds) {
    pollfd writable{descriptor, POLLOUT, 0};
    return poll(&writable, 1, milliseconds) > 0;
}

} // namespace

void watch_stop_signals() {
    static std::once_flag once;
    std::call_once(once, [] {
        run_before_host(SIGINT);
        run_before_host(SIGTERM);
    });
}

std::optional<Clock::time_point> stop_signal_time() {
    const Clock::rep time = signal_time;
    return time == 0 ? std::nullopt : std::optional(Clock::time_point(Clock::duration(time)));
}

void prepare_standard_error() {
    if (struct stat status{}; nonblocking_error_pipe < 0 && fstat(STDERR_FILENO, &status) == 0 &&
                              S_ISFIFO(status.st_mode))
        nonblocking_error_pipe = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

// A signal handler calls this.
void never_wait_for_standard_error() {
    constexpr timeval short_wait{0, 1000};
    if (nonblocking_error_pipe >= 0)
        dup2(nonblocking_error_pipe, STDERR_FILENO);
    else
        setsockopt(STDERR_FILENO, SOL_SOCKET, SO_SNDTIMEO, &short_wait, sizeof short_wait);
}

bool wait_until_writable(int descriptor) {
    const Clock::time_point start = Clock::now();
    while (!is_writable_within(descriptor, 100))
        if (stop_signal_time() && Clock::now() - start > reader_timeout)
            return false;
    return true;
}

FinalFlush::FinalFlush() {
    ++final_flushes;
}

// The last records may have filled a pipe that the run's summary is about to share.
FinalFlush::~FinalFlush() {
    --final_flushes;
    is_writable_within(STDERR_FILENO, 200);
}

bool FinalFlush::is_active() {
    return final_flushes != 0;
}

} // namespace weir::output
