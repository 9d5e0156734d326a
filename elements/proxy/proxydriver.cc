#include <click/config.h>
#include "proxydriver.hh"
#include <click/master.hh>
#include "../base/topology.hh"
CLICK_DECLS

namespace weir::host {
namespace {

/// The host gets its thread back after this long, or sooner if it has packets to handle.
constexpr Time long_slice = 10 * millisecond;
constexpr Time short_slice = millisecond;

bool has_packet_source(const Element &any) {
    const std::vector<Element *> elements = all_elements(any);
    return std::any_of(elements.begin(), elements.end(), [](Element *element) {
        return element->ninputs() == 0 && element->noutputs() != 0 &&
               !element->cast("ProxyElement") && !element->cast("FromProxy");
    });
}

} // namespace

ProxyDriver::Runner::Runner(Element &owner, std::unique_ptr<proxy::ProxyThread> proxy)
    : proxy(std::move(proxy)), thread(this->proxy->lane.thread),
      descriptor(this->proxy->loop.descriptor()), timer(&owner) {}

ProxyDriver::ProxyDriver(Element &owner, unsigned threads)
    : _owner(owner), _threads(threads), _may_block(!has_packet_source(owner)) {
    for (unsigned thread = 0; thread < threads; ++thread)
        add(std::make_unique<proxy::ProxyThread>(
            thread, [](const std::string &line) { click_chatter("%s", line.c_str()); }));
}

ProxyDriver::~ProxyDriver() {
    for (const Runner &runner : _runners)
        if (runner.proxy)
            unwatch(runner);
}

ProxyDriver::Runner &ProxyDriver::add(std::unique_ptr<proxy::ProxyThread> proxy) {
    Runner &runner = _runners.emplace_back(_owner, std::move(proxy));
    runner.timer.initialize(&_owner);
    runner.timer.move_thread(runner.thread);
    runner.timer.schedule_now();
    _owner.master()
        ->thread(runner.thread)
        ->select_set()
        .add_select(runner.descriptor, &_owner, Element::SELECT_READ);
    return runner;
}

void ProxyDriver::unwatch(const Runner &runner) {
    _owner.master()
        ->thread(runner.thread)
        ->select_set()
        .remove_select(runner.descriptor, &_owner, Element::SELECT_READ);
}

void ProxyDriver::adopt(ProxyDriver &old) {
    for (Runner &runner : old._runners) {
        if (!runner.proxy)
            continue;
        old.unwatch(runner);
        Runner &adopted = add(std::move(runner.proxy));
        adopted.ends_at = std::min(runner.ends_at, adopted.proxy->loop.now() + max_drain_time);
        adopted.proxy->drain();
    }
}

bool ProxyDriver::is_drained() const {
    for (size_t at = 0; at < _runners.size(); ++at)
        if (at < _threads ? !_runners[at].proxy->is_drained() : !_runners[at].has_ended)
            return false;
    return true;
}

void ProxyDriver::selected(int descriptor) {
    for (Runner &runner : _runners)
        if (runner.descriptor == descriptor && !runner.has_ended)
            run(runner);
}

void ProxyDriver::run_timer(const Timer *timer) {
    for (Runner &runner : _runners)
        if (&runner.timer == timer && !runner.has_ended) {
            runner.due = never;
            run(runner);
        }
}

void ProxyDriver::run(Runner &runner) {
    const proxy::Loop &loop = runner.proxy->loop;
    runner.proxy->run(_may_block ? long_slice : short_slice, _may_block);
    if (runner.ends_at != never && (runner.proxy->is_drained() || loop.now() > runner.ends_at)) {
        unwatch(runner);
        runner.has_ended = true;
        return runner.proxy.reset();
    }
    if (loop.next_deadline() < runner.due) {
        runner.due = loop.next_deadline();
        runner.timer.schedule_after(Timestamp::make_nsec(loop.time_to_deadline()));
    }
}

} // namespace weir::host

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirProxyDriver)
