#pragma once
#include <click/task.hh>

/// The runner schedules its tasks round-robin, so unlike Click's class this looks up no tickets.
class ScheduleInfo {
  public:
    static void initialize_task(Element *owner, Task *task, bool schedule, ErrorHandler *) {
        task->initialize(owner, schedule);
    }
    static void initialize_task(Element *owner, Task *task, ErrorHandler *) {
        task->initialize(owner, true);
    }
};
