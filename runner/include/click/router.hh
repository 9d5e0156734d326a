#pragma once
#include <click/element.hh>
#include <click/task.hh>
#include <click/timer.hh>

/// The graph, as its elements see it.
class Router {
  public:
    int nelements() const { return _elements.size(); }
    Element *element(int index) const { return _elements[index]; }
    /// `file:line`
    String elandmark(int index) const { return element(index)->_landmark; }
    /// Looks in the compound element that holds `context`, and then outwards.
    Element *find(const String &name, const Element *context, ErrorHandler *errh = nullptr) const;

    int home_thread_id(const Element *) const { return 0; }

    /// The driver runs while this count is positive, or a DriverManager raises it again.
    int32_t runcount() const { return _runcount; }
    void adjust_runcount(int32_t delta);
    void please_stop_driver() { adjust_runcount(-1); }

  private:
    friend class runner::Graph;
    Router() = default;

    Vector<Element *> _elements;
    std::atomic<int32_t> _runcount{1};
};
