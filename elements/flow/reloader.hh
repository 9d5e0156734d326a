#ifndef WEIR_RELOADER_HH
#define WEIR_RELOADER_HH
#include <atomic>
#include <functional>
#include <future>
#include <vector>
#include "../base/eventelement.hh"
CLICK_DECLS

namespace weir::host {

/// Has a chain's filters and actions `reload`, at SIGHUP or on request. Requests that come while
/// it is at work make one further reload.
class Reloader {
  public:
    static constexpr uint32_t poll_msec = 100;

    /// From now on SIGHUP does not end the process.
    Reloader();

    void attach(std::vector<EventElement *> elements) { _elements = std::move(elements); }
    /// Waits for a reload that is in progress, and discards its result. Call it before the elements
    /// are cleaned up.
    void stop() { _work = {}; }

    /// Call it from a timer. It never waits for a file or a compiler.
    void poll();

    /// Any thread may call these.
    void request() { _requested = true; }
    uint64_t reloads() const { return _reloads; }
    uint64_t failures() const { return _failures; }

  private:
    struct Step {
        EventElement *element;
        std::function<void()> commit;
    };

    std::vector<Step> prepare();
    void commit(const std::vector<Step> &steps);

    std::vector<EventElement *> _elements;
    unsigned _hangups_seen;
    bool _polled = false;
    std::atomic<bool> _requested = false;
    std::atomic<uint64_t> _reloads = 0;
    std::atomic<uint64_t> _failures = 0;
    std::future<std::vector<Step>> _work;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
