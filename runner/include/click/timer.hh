#pragma once
#include <click/element.hh>

/// Calls `Element::run_timer` once the steady clock has passed a given time.
class Timer {
  public:
    Timer(Element *element) : _element(element) {}
    Timer(const Timer &) = delete;
    Timer &operator=(const Timer &) = delete;
    ~Timer();

    void initialize(Element *owner);
    bool initialized() const { return _driver; }

    bool scheduled() const { return _scheduled; }
    void schedule_at_steady(const Timestamp &when) {
        assert(initialized());
        _expiry = when;
        _scheduled = true;
    }
    void schedule_after(const Timestamp &span) {
        schedule_at_steady(Timestamp::now_steady() + span);
    }
    void schedule_after_msec(uint32_t msec) { schedule_after(Timestamp::make_msec(msec)); }
    void schedule_now() { schedule_after({}); }
    /// These count from the last expiry, so a periodic timer does not drift.
    void reschedule_after(const Timestamp &span) { schedule_at_steady(_expiry + span); }
    void reschedule_after_msec(uint32_t msec) { reschedule_after(Timestamp::make_msec(msec)); }
    void unschedule() { _scheduled = false; }

  private:
    friend class runner::Driver;
    Element *_element;
    runner::Driver *_driver = nullptr;
    Timestamp _expiry;
    bool _scheduled = false;
};
