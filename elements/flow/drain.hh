#ifndef WEIR_DRAIN_HH
#define WEIR_DRAIN_HH
#include <click/timer.hh>
#include <optional>
#include "../base/queues.hh"
CLICK_DECLS

namespace weir::host {

/// Keeps the driver running until a graph's queues are empty. A source asks it to stop after pushing
/// its last packet, which may then still wait in a queue.
class Drain {
  public:
    /// For the first classifier of a graph. It does nothing in a graph that has no queue.
    void start(Element &classifier, int thread);
    /// Call it from the classifier's `run_timer`. Returns false for another timer.
    bool run_timer(const Timer *timer);

  private:
    bool is_over();
    uint64_t packets_classified() const;

    Element *_classifier = nullptr;
    std::optional<Timer> _timer;
    Queues _queues;
    bool _holding = false;
    std::optional<uint64_t> _packets_when_drained;
    /// Once a stop has been asked for: more classified packets than this mean that a source goes on.
    std::optional<uint64_t> _most_packets;
};

} // namespace weir::host

CLICK_ENDDECLS
#endif
