#include <click/config.h>
#include "sourceelement.hh"
#include <click/bitvector.hh>
#include <click/error.hh>
#include <click/master.hh>
#include <click/router.hh>
#include <click/standard/scheduleinfo.hh>
#include <cstring>
#include "io/threads/address_hash.hh"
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
    for (unsigned lane = 0; lane < _lanes; ++lane) {
        Task &task = _tasks.emplace_back(this);
        ScheduleInfo::initialize_task(this, &task, false, errh);
        task.move_thread(thread_of(lane));
    }
    if (schedule)
        wake_all();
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
