#include "driver.hh"
#include <csignal>
#include "diagnostics.hh"

namespace runner {
namespace {

/// While tasks are busy, timers and descriptors are looked at once in this many rounds.
constexpr unsigned rounds_per_poll = 64;
constexpr int stop_signals[] = {SIGINT, SIGTERM};

std::atomic<bool> signalled;
std::atomic<Worker *> first_worker;
thread_local unsigned thread_id = 0;

/// One turn of a thread's loop.
template <typename Condition>
void run_round(Worker &worker, unsigned round, Condition go_on) {
    const bool busy = worker.run_tasks(go_on);
    if ((!busy || round % rounds_per_poll == 0) && go_on())
        worker.run_events(!busy);
}

} // namespace

Driver::Driver() {
    first_worker = &worker(0);
}

Driver::~Driver() {
    first_worker = nullptr;
}

void Driver::catch_signals() {
    struct sigaction action = {};
    action.sa_handler = [](int) {
        signalled = true;
        if (Worker *worker = first_worker)
            worker->wake();
    };
    // No SA_RESTART, as in Click: a source that is blocked in `read` must come back.
    action.sa_flags = SA_RESETHAND;
    for (const int number : stop_signals)
        sigaction(number, &action, nullptr);
}

Worker &Driver::worker(int id) const {
    if (const auto found = _workers.find(id); found != _workers.end())
        return *found->second;
    return *_workers.emplace(id, std::make_unique<Worker>()).first->second;
}

void Driver::finish() {
    _finishing = true;
    worker(0).wake();
}

void Driver::run(Router &router) {
    _has_run = true;
    // A script's first instructions come before any task.
    if (must_stop(router))
        return;
    Worker &first = worker(0);
    try {
        start_threads();
        for (unsigned round = 1; !must_stop(router); ++round)
            run_round(first, round, [&] { return router.runcount() > 0 && !_finishing; });
    } catch (...) {
        stop_threads();
        throw;
    }
    stop_threads();
}

bool Driver::must_stop(Router &router) {
    while (router.runcount() <= 0 || signalled || _finishing) {
        if (signalled || _finishing)
            stop_threads();
        if (!script || !script())
            return true;
        if (router.runcount() <= 0)
            router.adjust_runcount(1);
    }
    return false;
}

void Driver::start_threads() {
    for (const auto &[id, other] : _workers)
        if (id != 0 && other->has_work())
            _threads.emplace_back(&Driver::run_thread, this, id);
}

void Driver::run_thread(int id) {
    thread_id = id;
    Worker &own = worker(id);
    const auto go_on = [this] { return !_threads_stop; };
    try {
        for (unsigned round = 1; go_on(); ++round)
            run_round(own, round, go_on);
    } catch (const std::bad_alloc &) {
        fail("weir: out of memory");
        finish();
    }
}

void Driver::stop_threads() {
    _threads_stop = true;
    for (const auto &entry : _workers)
        entry.second->wake();
    for (std::thread &thread : _threads)
        thread.join();
    _threads.clear();
}

} // namespace runner

unsigned click_current_cpu_id() {
    return runner::thread_id;
}

RouterThread *Master::thread(int id) const {
    return &static_cast<const runner::Driver *>(this)->worker(id);
}
