#include <click/config.h>
#include "delayline.hh"
#include "../base/support.hh"
CLICK_DECLS

int DelayLine::configure(Vector<String> &conf, ErrorHandler *errh) {
    return Args(conf, this, errh)
        .read_mp("DELAY", weir::host::SpanArg(), _delay)
        .read_p("CAPACITY", _capacity)
        .complete();
}

int DelayLine::initialize(ErrorHandler *errh) {
    // The timer runs on the element's own thread, and the line has no lock.
    if (get_passing_threads().weight() > 1)
        return errh->error("several threads feed it; give each its own DelayLine");
    _timer.initialize(this);
    return 0;
}

void DelayLine::cleanup(CleanupStage) {
    for (const Waiting &waiting : _waiting)
        waiting.packet->kill();
    _waiting.clear();
}

void DelayLine::relay(int, Packet *packet, Outputs &) {
    if (_waiting.size() >= _capacity) {
        ++_drops;
        return packet->kill();
    }
    _waiting.push_back({Timestamp::now_steady() + Timestamp::make_nsec(_delay), packet});
    if (_waiting.size() == 1)
        _timer.schedule_at_steady(_waiting.front().due);
}

void DelayLine::run_timer(Timer *) {
    Outputs outputs;
    const Timestamp now = Timestamp::now_steady();
    for (; !_waiting.empty() && _waiting.front().due <= now; _waiting.pop_front())
        outputs[0].append(_waiting.front().packet);
    if (!_waiting.empty())
        _timer.schedule_at_steady(_waiting.front().due);
    send(outputs);
}

void DelayLine::add_handlers() {
    add_counter("drops", _drops);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(DelayLine)
