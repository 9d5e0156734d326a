#pragma once
#include <click/element.hh>
#include <atomic>

/// Calls `Element::run_timer` once the steady clock has passed a given time.
class Timer {
  public:
    Timer(Element *element) : _element(element) {}
    Timer(const Timer &) = delete;
    Timer &operator=(const Timer &) = delete;
    ~Timer();

    void initialize(Element *owner);
    bool initialized() const { return _worker; }
    /// After `initialize`, and before the driver runs.
    void move_thread(int id);

    bool scheduled() const { return _scheduled; }
    void schedule_at_steady(const Timestamp &when);
    void schedule_after(const Timestamp &span) {
        schedule_at_steady(Timestamp::now_steady() + span);
    }
    void schedule_after_msec(uint32_t msec) { schedule_after(Timestamp::make_msec(msec)); }
    void schedule_now() { schedule_after({}); }
    /// These count from the last expiry, so a periodic timer does not drift.
    void reschedule_after(const Timestamp &span) { schedule_at_steady(expiry() + span); }
    void reschedule_after_msec(uint32_t msec) { reschedule_after(Timestamp::make_msec(msec)); }
    void unschedule() { _scheduled = false; }

  private:
    friend class runner::Worker;
    Timestamp expiry() const { return Timestamp::make_nsec(_expiry.load()); }

    Element *_element;
    runner::Worker *_worker = nullptr;
    std::atomic<Timestamp::value_type> _expiry{0};
    std::atomic<bool> _scheduled{false};
};
