// The event loop of one proxy thread.
#pragma once

#include <array>
#include <vector>

#include "proxy/core/scheduler.hh"

namespace weir::proxy {

class Watcher {
  public:
    /// A round first lets every watcher make its call to the kernel, and then has each do its work.
    /// The kernel's code and ours then do not push each other out of the processor's caches. It
    /// returns the events that are left for `on_events`.
    virtual uint32_t read_ahead(uint32_t events) { return events; }
    /// `events` are those of epoll.
    virtual void on_events(uint32_t events) = 0;

  protected:
    ~Watcher() = default;
};

class Loop final : public Scheduler {
  public:
    /// Throws `std::system_error`.
    Loop();
    ~Loop() { destroy_retired(); }

    /// It is readable while a round would find events.
    int descriptor() const { return _epoll.get(); }
    /// Throws `std::system_error`.
    void watch(int descriptor, uint32_t events, Watcher &watcher);
    void change_watch(int descriptor, uint32_t events);
    /// For a descriptor that stays open, here or in another process.
    void unwatch(int descriptor);
    /// For a descriptor that is about to be closed, which ends the watch without a call.
    void forget(int descriptor) { _watchers[descriptor] = nullptr; }

    /// Waits for events for at most `patience`, reads all that is ready, and then writes each socket
    /// once. Returns the number of events.
    size_t run_round(Time patience);
    /// How long the loop may sleep.
    Time time_to_deadline() const;

    /// Beyond the memory cap, a round has only a few reads, so that the cap is enforced in time.
    bool may_read();

    /// A pipe for `splice`, which its user must leave empty. It is null if none could be made.
    const std::array<File, 2> *pipe();

    /// The sockets that wait for their peers to read.
    size_t blocked_sockets = 0;

  private:
    void read_clocks();

    File _epoll;
    std::vector<Watcher *> _watchers; ///< by descriptor
    std::array<File, 2> _pipe;
    unsigned _reads_beyond_cap = 0;
};

} // namespace weir::proxy
