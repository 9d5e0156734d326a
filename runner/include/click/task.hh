#pragma once
#include <click/element.hh>
#include <atomic>

/// Work that a thread runs once each time it is scheduled, by calling `Element::run_task`.
class Task {
  public:
    Task(Element *element) : _element(element) {}
    Task(const Task &) = delete;
    Task &operator=(const Task &) = delete;
    ~Task();

    void initialize(Element *owner, bool schedule);
    bool initialized() const { return _worker; }
    /// After `initialize`, and before the driver runs.
    void move_thread(int id);

    bool scheduled() const { return _scheduled; }
    /// Any thread may call it.
    void reschedule();
    /// For use within the task's own `run_task` only.
    void fast_reschedule() { _scheduled.store(true, std::memory_order_relaxed); }
    void unschedule() { _scheduled = false; }

  private:
    friend class runner::Worker;
    Element *_element;
    runner::Worker *_worker = nullptr;
    std::atomic<bool> _scheduled{false};
};
