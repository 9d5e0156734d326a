#include "proxy/spool/spool_stage.hh"

#include <fmt/format.h>

#include <system_error>

#include "proxy/adapt/transform.hh"
#include "proxy/core/client.hh"

namespace weir::proxy {
namespace {

constexpr size_t extent_size = SpoolFile::extent_size;
/// The queue is filled up when it has less than this.
constexpr size_t low_queue_size = 32 << 10;
/// How much of a body may wait in memory while it is being written out.
constexpr size_t spooling_capacity = mebibyte;
/// A client that reads at once costs no disk. This is how long it is given to do so.
constexpr Time check_interval = 10 * millisecond;
/// In bytes for each second. A faster client holds a worker up for only a few milliseconds.
constexpr uint64_t fast_client_rate = 32 * mebibyte;
constexpr Time pause_when_full = second;
/// Jobs are refused below the workers' own limit, so that a reply waits and does not fail.
constexpr double max_disk_load = 512;

template <typename Work>
void start_job(Exchange &x, Spooling &state, bool is_write, Work work) {
    state.outcome = std::make_shared<Spooling::Outcome>();
    state.outcome->is_write = is_write;
    state.job_began = x.client().lane.now();
    disk_workers().add([outcome = state.outcome, work = std::move(work), wake = x.waker()] {
        outcome->error = work(outcome->bytes);
        outcome->is_ready = true;
        wake();
    });
}

} // namespace

Step SpoolStage::reply(Exchange &x, Spooling &) {
    // A body that fits the usual buffers holds no server up, and one that fits no spool always does.
    const uint64_t size = body_size(x).value_or(_max_body);
    if (size <= low_queue_size || size > _max_body || x.head<HttpReply>().status() == 101)
        return Step::next();
    x.want_body(Direction::reply);
    x.queue().keep_open();
    return Step::next();
}

Step SpoolStage::body(Exchange &x, Spooling &state, Direction, Slices &bytes, bool last) {
    state.tail.take_from(bytes);
    state.tail.compact();
    state.has_last = last;
    advance(x, state);
    return Step::next();
}

Step SpoolStage::drained(Exchange &x, Spooling &state) {
    advance(x, state);
    return Step::next();
}

/// A job on the disk has ended, or the time for measuring the client has, or both.
Step SpoolStage::resume(Exchange &x, Spooling &state) {
    if (state.outcome && state.outcome->is_ready) {
        const std::shared_ptr<Spooling::Outcome> outcome = std::move(state.outcome);
        if (outcome->is_write) {
            finish_write(x, state, outcome->error);
        } else if (outcome->error != 0) {
            throw std::system_error(outcome->error, std::generic_category(),
                                    "cannot read the spool");
        } else {
            state.extents.pop_front();
            x.queue().append(std::move(outcome->bytes));
        }
    }
    if (x.client().lane.now() >= state.check_due)
        check_client(x, state);
    advance(x, state);
    return Step::next();
}

void SpoolStage::advance(Exchange &x, Spooling &state) {
    Queue &queue = x.queue();
    const Time now = x.client().lane.now();
    const size_t wanted = std::max(low_queue_size, 2 * queue.portion());
    if (queue.size() < wanted && state.extents.empty() && !state.target) {
        Slices front;
        front.take_from(state.tail, wanted);
        queue.append(std::move(front));
    }
    const bool is_disk_free = !state.outcome && disk_workers().load() < max_disk_load;
    const bool must_read = queue.size() < wanted && !state.extents.empty();
    const bool may_spool = state.is_client_slow && now >= state.blocked_until &&
                           (state.extents.size() + 1) * extent_size <= _max_body;
    if (is_disk_free && must_read)
        start_job(x, state, false,
                  [extent = state.extents.front()](Slices &bytes) { return extent->read(bytes); });
    else if (is_disk_free && may_spool && state.tail.size() >= extent_size)
        start_write(x, state);

    if (state.check_due == never &&
        (state.tail.size() >= extent_size || (must_read && !state.outcome))) {
        // A reply that cannot be spooled may wait for long, and is looked at less often.
        const Time delay = state.is_client_slow && !must_read ? pause_when_full : check_interval;
        x.set_timer(delay);
        state.check_due = now + delay;
        state.check_began = now;
        state.sent_by_then = queue.sent();
    }
    queue.set_capacity(may_spool ? spooling_capacity : 0);
    queue.set_withheld(state.tail.size());
    if (state.has_last && state.extents.empty() && state.tail.empty())
        queue.close();
}

/// The disk helps only if it is clearly faster than the client.
void SpoolStage::check_client(Exchange &x, Spooling &state) {
    constexpr uint64_t min_disk_advantage = 2;
    const Time now = x.client().lane.now();
    const uint64_t taken = x.queue().sent() - state.sent_by_then;
    const uint64_t rate = taken * millisecond / (now - state.check_began) * 1000;
    state.is_client_slow = rate < std::min(_file->rate(now) / min_disk_advantage, fast_client_rate);
    state.check_due = never;
}

void SpoolStage::start_write(Exchange &x, Spooling &state) {
    if (!(state.target = _file->allocate()))
        return finish_write(x, state, EDQUOT);
    Slices copy = state.tail;
    Slices front;
    front.take_from(copy, extent_size);
    start_job(x, state, true,
              [extent = state.target, front](Slices &) { return extent->write(front); });
}

void SpoolStage::finish_write(Exchange &x, Spooling &state, int error) {
    Lane &lane = x.client().lane;
    std::shared_ptr<SpoolFile::Extent> extent = std::move(state.target);
    if (error != 0) {
        state.blocked_until = lane.now() + pause_when_full;
        if (std::exchange(state.has_failed, true))
            return;
        lane.count(Count::spool_failures);
        return lane.report(fmt::format("{}: replies wait for their clients: {}", x.node().name,
                                       extent ? std::generic_category().message(error)
                                              : "the spool is at its CAPACITY"));
    }
    _file->note_write(lane.now() - state.job_began, lane.now());
    state.extents.push_back(std::move(extent));
    state.tail.drop(extent_size);
    if (!std::exchange(state.has_written, true))
        lane.count(Count::spooled_replies);
}

} // namespace weir::proxy
