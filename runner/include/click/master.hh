#pragma once
#include <click/element.hh>

/// The descriptors that one thread waits on. Only that thread may change them while it runs.
class SelectSet {
  public:
    int add_select(int fd, Element *element, int mask);
    int remove_select(int fd, Element *element, int mask);
};

class RouterThread : protected SelectSet {
  public:
    SelectSet &select_set() { return *this; }

  private:
    friend class SelectSet;
};

/// The threads. The runner starts those that have a task or a timer, so it needs no `-j`.
class Master {
  public:
    int nthreads() const { return static_cast<int>(click_max_cpu_ids()); }
    RouterThread *thread(int id) const;
};
