#pragma once
#include <click/task.hh>

/// The runner's tasks take turns, so there are no shares to look up.
class ScheduleInfo {
  public:
    static void initialize_task(Element *owner, Task *task, bool schedule, ErrorHandler *) {
        task->initialize(owner, schedule);
    }
    static void initialize_task(Element *owner, Task *task, ErrorHandler *) {
        task->initialize(owner, true);
    }
};
