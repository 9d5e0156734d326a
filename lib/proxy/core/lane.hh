// What all parts of a proxy share on one thread.
#pragma once

#include <string>

#include "proxy/core/allowance.hh"
#include "proxy/core/counters.hh"
#include "proxy/core/scheduler.hh"

namespace weir::proxy {

/// Something that runs beside the pipelines, such as a health checker.
class Service : public Retirable {
  public:
    /// The proxy accepts no more clients.
    virtual void drain() {}
};

class Lane {
  public:
    /// Writes one line for the operator. Any thread may call it.
    using Print = void (*)(const std::string &);

    Lane(Scheduler &scheduler, int thread, Print print)
        : scheduler(scheduler), thread(thread), _print(print) {}

    Time now() const { return scheduler.now(); }
    void count(Count count) { counters.add(count); }
    /// Prints a line, unless it repeats the last one or traffic causes too many.
    void report(const std::string &line) {
        const bool repeats = line == _last_line && now() < _last_time + 10 * second;
        if (repeats || !_lines.take(now()))
            return;
        _last_line = line;
        _last_time = now();
        _print(line);
    }

    Scheduler &scheduler;
    const int thread; ///< as the host numbers it
    Counters counters;
    /// The connections to the servers of all pools, and this thread's share of descriptors for them.
    size_t server_links = 0;
    size_t max_server_links = SIZE_MAX;
    /// The requests that servers have been given and have not answered, and when they were last many.
    size_t open_requests = 0;
    Time crowded_at = 0;

  private:
    Print _print;
    Allowance _lines{50, 1};
    std::string _last_line;
    Time _last_time = 0;
};

} // namespace weir::proxy
