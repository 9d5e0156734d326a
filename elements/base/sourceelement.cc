#include <click/config.h>
#include "sourceelement.hh"
#include <click/bitvector.hh>
#include <click/confparse.hh>
#include <click/error.hh>
#include <click/master.hh>
#include <click/router.hh>
#include <click/standard/scheduleinfo.hh>
#include <cstring>
#include "io/threads/address_hash.hh"
#include "topology.hh"
CLICK_DECLS

void *SourceElement::cast(const char *name) {
    return std::strcmp(name, "SourceElement") == 0 ? this : BatchElement::cast(name);
}

int SourceElement::complete(Args &args, ErrorHandler *errh) {
    if (args.read("THREADS", BoundedIntArg(1U, weir::io::max_threads), _lanes)
            .read("BURST", BoundedIntArg(1, MAX_BATCH_SIZE), _burst)
            .read("QUIET", _quiet)
            .complete() < 0)
        return -1;
    if (static_cast<int>(_lanes) > master()->nthreads())
        return errh->error("THREADS is %u, but Click has %d; start it with -j %u", _lanes,
                           master()->nthreads(), _lanes);
    return 0;
}

int SourceElement::thread_of(unsigned lane) const {
    return _lanes == 1 ? router()->home_thread_id(this) : static_cast<int>(lane);
}

bool SourceElement::get_spawning_threads(Bitvector &threads, bool, int) {
    for (unsigned lane = 0; lane < _lanes; ++lane)
        threads[thread_of(lane)] = true;
    return true;
}

void SourceElement::initialize_tasks(bool schedule, ErrorHandler *errh) {
    _needs_headroom = weir::host::has_header_elements(*this);
    _sends_singly = weir::host::feeds_unbatched_element(*this);
    for (unsigned lane = 0; lane < _lanes; ++lane) {
        Task &task = _tasks.emplace_back(this);
        ScheduleInfo::initialize_task(this, &task, false, errh);
        task.move_thread(thread_of(lane));
    }
    if (schedule)
        wake_all();
}

// Any thread may write the handler, even while a batch is being pushed.
void SourceElement::add_pause_handlers(const char *name) {
    add_read_handler(name, [](Element *element, void *) {
        return String(static_cast<SourceElement *>(element)->_active ? "true" : "false");
    });
    add_write_handler(name, [](const String &text, Element *element, void *, ErrorHandler *errh) {
        auto &self = *static_cast<SourceElement *>(element);
        bool active = false;
        if (!BoolArg::parse(cp_uncomment(text), active))
            return errh->error("expected true or false");
        self._active = active;
        if (active)
            self.wake_all();
        return 0;
    });
}

void SourceElement::wake_all() {
    for (Task &task : _tasks)
        task.reschedule();
}

void SourceElement::watch(unsigned lane, int descriptor) {
    master()->thread(thread_of(lane))->select_set().add_select(descriptor, this, SELECT_READ);
}

void SourceElement::unwatch(unsigned lane, int descriptor) {
    master()->thread(thread_of(lane))->select_set().remove_select(descriptor, this, SELECT_READ);
}

CLICK_ENDDECLS
ELEMENT_REQUIRES(userlevel)
ELEMENT_PROVIDES(WeirSourceElement)
