// Keeps the functions of a chain's engines the same as the files of a folder.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "apps/function/chain.hh"
#include "apps/function/engine_job.hh"

namespace weir::apps {

class FunctionFolder {
  public:
    struct Settings {
        std::string path;
        EventSet named; ///< the built-in event that the element names, if any
        EventSet also;  ///< the others that it gets
        EngineJob::Pause pause;
        /// Prints a line. Any thread may call it.
        std::function<void(const std::string &)> complain;
    };

    /// Throws `std::runtime_error`, as do the next two.
    explicit FunctionFolder(Settings settings);

    /// Makes the subscriber for one engine. It must stay alive during every later `reload`.
    std::unique_ptr<Subscriber> make_chain(const Options &options);

    /// Call it on a thread that carries no packets. It changes all engines in one pause, or none if
    /// it throws. Returns what has changed, in words, once the old code is unloaded.
    std::string reload();
    /// Call it from a timer, to make a reload's pauses. Returns the milliseconds to the next call.
    unsigned poll() { return _job.poll(); }

    /// The names of the functions, one on each line. Call it only while the engines are paused.
    std::string names() const;
    uint64_t faults() const { return _faults; }

  private:
    Functions load() const;
    bool hand_over();

    Settings _settings;
    EngineJob _job;
    Functions _functions;
    std::vector<FunctionChain *> _chains;
    std::atomic<uint64_t> _faults = 0;
};

} // namespace weir::apps
