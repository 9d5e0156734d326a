#include <click/config.h>
#include "drain.hh"
#include <utility>
#include "../base/chainelement.hh"
#include "../base/support.hh"
#include "../base/topology.hh"
CLICK_DECLS

namespace weir::host {

void Drain::start(Element &classifier, int thread) {
    _queues.watch(all_elements(classifier));
    if (_queues.empty())
        return;
    _classifier = &classifier;
    _timer.emplace(&classifier).initialize(&classifier);
    _timer->move_thread(thread);
    run_timer(&*_timer);
}

bool Drain::run_timer(const Timer *timer) {
    if (!_timer || timer != &*_timer)
        return false;
    Router &router = *_classifier->router();
    if (!_holding) {
        // At 0, a DriverManager is about to take a step, and must not be kept from it.
        _holding = router.runcount() > 0;
        router.adjust_runcount(_holding ? 1 : 0);
    } else if (const bool is_wanted = router.runcount() > 1; is_wanted || is_over()) {
        _packets_when_drained.reset();
        _most_packets.reset();
        _holding = is_wanted;
        router.adjust_runcount(_holding ? 0 : -1);
    }
    _timer->schedule_after_msec(10);
    return true;
}

// The timer runs on the chain's thread, which also empties a Pipeliner before the chain. So if no
// packet has come between two of its runs, the Pipeliner is empty.
bool Drain::is_over() {
    // Another thread may be in the middle of a batch that no queue counts.
    constexpr uint64_t in_transit = 256;
    const uint64_t waiting = _queues.waiting();
    const uint64_t packets = packets_classified();
    if (!_most_packets)
        _most_packets = packets + Queues::max_growth * waiting + in_transit;
    if (packets > *_most_packets)
        return true;
    if (_queues.are_drained())
        return std::exchange(_packets_when_drained, packets) == packets;
    _packets_when_drained.reset();
    return false;
}

uint64_t Drain::packets_classified() const {
    uint64_t packets = 0;
    for (const auto *chain : elements_of<ChainElement>(*_classifier, "FlowClassifier"))
        packets += chain->counters().packets;
    return packets;
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirDrain)
