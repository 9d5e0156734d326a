#include "base/process/threads.hh"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <system_error>
#include <thread>

namespace weir::base {
namespace {

using namespace std::chrono_literals;

constexpr auto timeout = 10s;
constexpr int pending = -1;

// ThreadSanitizer delays a handler until the call that the signal interrupted has returned, and a
// restarted call may never return. There the call fails with EINTR, and its thread repeats it.
#ifdef __SANITIZE_THREAD__
constexpr int handler_flags = 0;
#else
constexpr int handler_flags = SA_RESTART;
#endif

int job_signal() {
    return SIGRTMAX - 1;
}

// These are globals, since a signal handler takes no arguments of ours and returns no result.
std::atomic<bool (*)()> job;
std::atomic<int> outcome;

void run_job(int) {
    const int saved = errno;
    outcome = job.load()() ? 0 : errno;
    errno = saved;
}

/// ThreadSanitizer adds a thread that blocks every signal, and runs none of the program's code.
bool belongs_to_sanitizer([[maybe_unused]] pid_t thread) {
#ifdef __SANITIZE_THREAD__
    std::ifstream status(fmt::format("/proc/self/task/{}/status", thread));
    const std::string field = "SigBlk:";
    for (std::string line; std::getline(status, line);)
        if (line.rfind(field, 0) == 0)
            return (std::stoull(line.substr(field.size()), nullptr, 16) >> (job_signal() - 1) &
                    1) != 0;
#endif
    return false;
}

void run_on_thread(pid_t thread, const char *purpose) {
    outcome = pending;
    const auto start = std::chrono::steady_clock::now();
    tgkill(getpid(), thread, job_signal());
    while (outcome == pending) {
        if (tgkill(getpid(), thread, 0) != 0) // it has ended
            return;
        if (std::chrono::steady_clock::now() > start + 200ms && belongs_to_sanitizer(thread))
            return;
        if (std::chrono::steady_clock::now() > start + timeout)
            throw std::runtime_error(
                fmt::format("{}: thread {} does not take signals", purpose, thread));
        std::this_thread::sleep_for(100us);
    }
    if (outcome != 0)
        throw std::system_error(outcome, std::generic_category(), purpose);
}

} // namespace

SignalShield::SignalShield() {
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, job_signal());
    pthread_sigmask(SIG_BLOCK, &blocked, &_before);
}

SignalShield::~SignalShield() {
    pthread_sigmask(SIG_SETMASK, &_before, nullptr);
}

void leave_pinned_core() {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) != 1)
        return;
    cpu_set_t others;
    std::memset(&others, 0xff, sizeof others);
    CPU_XOR(&others, &others, &cores);
    sched_setaffinity(0, sizeof others, &others); // fails if there is no other
}

void on_every_thread(bool (*step)(), const char *purpose) {
    job = step;
    // The handler is never removed, since a signal that arrived late would then end the process.
    struct sigaction action {};
    action.sa_handler = run_job;
    action.sa_flags = handler_flags;
    sigaction(job_signal(), &action, nullptr);

    // Repeat until a pass finds no new thread, since threads may start meanwhile.
    std::set<pid_t> done;
    for (size_t before = SIZE_MAX; before != done.size();) {
        before = done.size();
        for (const auto &entry : std::filesystem::directory_iterator("/proc/self/task"))
            if (const pid_t thread = std::stoi(entry.path().filename()); done.insert(thread).second)
                run_on_thread(thread, purpose);
    }
}

} // namespace weir::base
