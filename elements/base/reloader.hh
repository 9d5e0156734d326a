#ifndef WEIR_RELOADER_HH
#define WEIR_RELOADER_HH
#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <vector>
#include "chainhead.hh"
CLICK_DECLS

namespace weir::host {

/// Has the elements of a chain or a proxy `reload`, at SIGHUP or on request. Requests that come while
/// it is at work make one further reload.
class Reloader {
  public:
    static constexpr uint32_t poll_msec = 100;

    /// From now on SIGHUP does not end the process.
    Reloader();

    /// Adds an element to those that every reload includes.
    template <typename E>
    void attach(E &element) {
        _jobs.push_back({&element, [&element] { return element.reload(); }});
    }
    /// Waits for a reload that is in progress, and discards its result. Call it before the elements
    /// are cleaned up.
    void stop() { _work = {}; }

    /// Call it from a timer. It never waits for a file or a compiler.
    void poll();

    struct Job {
        Element *element;
        ChainHead::Load load;
    };

    /// Any thread may call these. See `ChainHead::load`.
    int load(Job job, bool is_live, ErrorHandler *errh);
    void request() { _requested = true; }
    uint64_t reloads() const { return _reloads; }
    uint64_t failures() const { return _failures; }

  private:
    struct Step {
        Element *element;
        std::function<void()> commit;
    };

    using Span = std::chrono::milliseconds;

    void start(std::vector<Job> jobs);
    static std::vector<Step> prepare(const std::vector<Job> &jobs);
    bool finish(Span patience, ErrorHandler *errh);

    std::vector<Job> _jobs;
    unsigned _hangups_seen;
    bool _polled = false;
    std::atomic<bool> _requested = false;
    std::atomic<uint64_t> _reloads = 0;
    std::atomic<uint64_t> _failures = 0;
    std::mutex _mutex; ///< for `_work`
    std::future<std::vector<Step>> _work;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
