#pragma once
#include <click/element.hh>

/// Work that the driver runs once each time it is scheduled, by calling `Element::run_task`.
class Task {
  public:
    Task(Element *element) : _element(element) {}
    Task(const Task &) = delete;
    Task &operator=(const Task &) = delete;
    ~Task();

    void initialize(Element *owner, bool schedule);
    bool initialized() const { return _driver; }

    bool scheduled() const { return _scheduled; }
    void reschedule() { _scheduled = true; }
    /// For use within the task's own `run_task` only.
    void fast_reschedule() { _scheduled = true; }
    void unschedule() { _scheduled = false; }

  private:
    friend class runner::Driver;
    Element *_element;
    runner::Driver *_driver = nullptr;
    bool _scheduled = false;
};
