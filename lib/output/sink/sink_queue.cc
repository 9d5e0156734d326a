#include "output/sink/sink_queue.hh"

#include <algorithm>
#include <utility>

#include "output/sink/shutdown.hh"
#include "base/process/threads.hh"

namespace weir::output {
namespace {

using namespace std::chrono_literals;

constexpr size_t max_spare_batches = 16;
/// A signal cannot wake a condition variable, so waits look for one this often.
constexpr auto signal_check_period = 50ms;
constexpr auto connect_period = 50ms;

uint64_t count_of(Records records) {
    uint64_t count = 0;
    for (size_t i = 0; i < records.size(); ++i)
        count += records[i].count;
    return count;
}

} // namespace

SinkQueue::SinkQueue(std::unique_ptr<Sink> sink, Overflow overflow)
    : _sink(std::move(sink)), _overflow(overflow),
      _capacity(overflow == Overflow::wait ? waiting_capacity : dropping_capacity) {}

void SinkQueue::start() {
    const Lock lock(_mutex);
    start_locked();
}

void SinkQueue::start_locked() {
    if (std::exchange(_started, true))
        return;
    try {
        {
            const std::lock_guard calling(_sink_mutex);
            _sink->start();
        }
        push({}); // so that the sink connects
        _last_progress = Clock::now();
        const SignalShield shield;
        _thread = std::thread([self = shared_from_this()] { self->run(); });
    } catch (const std::exception &error) {
        fail(error);
    }
}

void SinkQueue::submit(RecordBatch &batch) {
    if (batch.empty())
        return;
    const uint64_t count = count_of(Records(batch));
    Lock lock(_mutex);
    start_locked();
    const bool has_room = wait_for(lock, FinalFlush::is_active(),
                                   [&] { return _memory < _capacity || _failed || _closed; });
    if (!has_room || _failed || _closed) {
        _overflowed = _overflowed || !has_room;
        _lost += count;
        return batch.clear();
    }
    _memory += batch.memory();
    _unwritten += count;
    push({std::exchange(batch, {}), {}});
    if (!_spare_batches.empty()) {
        batch = std::move(_spare_batches.back());
        _spare_batches.pop_back();
    }
}

void SinkQueue::submit_header(std::string_view bytes) {
    const Lock lock(_mutex);
    push({{}, std::string(bytes)});
}

void SinkQueue::push(Job job) {
    if (_jobs.empty())
        _last_progress = Clock::now();
    _jobs.push_back(std::move(job));
    _work.notify_one();
}

void SinkQueue::flush() {
    Lock lock(_mutex);
    const bool is_final = FinalFlush::is_active();
    if (!is_final && !stop_signal_time())
        _final_wait = {};
    wait_for(lock, is_final, [&] { return !_started || _failed || _jobs.empty(); });
}

void SinkQueue::drain() {
    Lock lock(_mutex);
    wait_for(lock, true, [&] { return !_started || _failed || _jobs.empty(); });
}

/// Returns whether the condition is met.
template <typename Condition>
bool SinkQueue::wait_for(Lock &lock, bool is_final, Condition is_met) {
    while (!is_met()) {
        if (_overflow == Overflow::drop && !is_final)
            return false;
        const bool is_limited = _overflow == Overflow::drop || stop_signal_time();
        if (is_limited && has_given_up())
            return false;
        // Threads that wait side by side count the time once.
        const Clock::time_point start = Clock::now();
        const Clock::duration before = _final_wait;
        _progress.wait_for(lock, signal_check_period);
        if (is_limited)
            _final_wait = std::max(_final_wait, before + (Clock::now() - start));
    }
    return true;
}

bool SinkQueue::has_given_up() const {
    const Clock::duration idle =
        Clock::now() - std::max(_last_progress, stop_signal_time().value_or(_last_progress));
    return _sink->has_reader() ? idle > reader_timeout || _final_wait > slow_reader_timeout
                               : idle > disk_timeout;
}

void SinkQueue::close() {
    drain();
    Lock lock(_mutex);
    _closed = true;
    _work.notify_one();
    // A write can hang in the kernel. Its thread then keeps the queue alive, and is left behind.
    const bool has_ended =
        !_thread.joinable() || _progress.wait_for(lock, 1s, [&] { return _thread_ended; });
    _lost += std::exchange(_unwritten, 0);
    lock.unlock();
    if (_thread.joinable())
        has_ended ? _thread.join() : _thread.detach();
}

void SinkQueue::reopen() {
    const std::lock_guard calling(_sink_mutex);
    _sink->reopen();
}

void SinkQueue::fail(const std::exception &error) {
    _fault = error.what();
    _failed = true;
    _lost += std::exchange(_unwritten, 0);
}

void SinkQueue::run() {
    leave_pinned_core();
    Lock lock(_mutex);
    while (!_failed) {
        _work.wait(lock, [&] { return _closed || !_jobs.empty(); });
        if (_closed)
            break;
        Job &job = _jobs.front();
        try {
            work_on(lock, job);
        } catch (const std::exception &error) {
            lock.lock();
            fail(error);
        }
        _memory -= job.records.memory();
        job.records.clear();
        if (_spare_batches.size() < max_spare_batches)
            _spare_batches.push_back(std::move(job.records));
        _jobs.pop_front();
        _progress.notify_all();
    }
    _thread_ended = true;
    _progress.notify_all();
}

/// If it throws, it leaves `lock` unlocked.
void SinkQueue::work_on(Lock &lock, const Job &job) {
    const auto call = [&](auto &&step) {
        lock.unlock();
        Lock calling(_sink_mutex);
        const auto result = step();
        calling.unlock();
        lock.lock();
        return result;
    };
    if (job.header)
        call([&] {
            _sink->set_header(*job.header);
            return true;
        });
    for (Records rest(job.records); !_closed;) {
        if (!call([&] { return _sink->connect(); })) {
            _work.wait_for(lock, connect_period, [&] { return _closed; });
            continue;
        }
        const auto [written, refused] = call([&] {
            const size_t count = rest.empty() ? 0 : _sink->write(rest);
            return std::pair(count, _sink->take_refused());
        });
        _lost += refused;
        _unwritten -= std::min(_unwritten, count_of(rest.first(written)));
        rest = rest.after(written);
        if (written != 0 || rest.empty())
            _last_progress = Clock::now();
        if (rest.empty())
            return;
    }
}

void SinkQueue::set_capacity(size_t bytes) {
    const Lock lock(_mutex);
    _capacity = bytes;
}

RecordBatch &SinkQueue::batch_of(unsigned thread) {
    const Lock lock(_mutex);
    return _open_batches[thread].records;
}

uint64_t SinkQueue::lost() const {
    const Lock lock(_mutex);
    return _lost;
}

bool SinkQueue::has_failed() const {
    const Lock lock(_mutex);
    return _failed;
}

std::string SinkQueue::take_fault() {
    const Lock lock(_mutex);
    return std::exchange(_fault, {});
}

bool SinkQueue::take_first_overflow() {
    const Lock lock(_mutex);
    return _overflowed && !std::exchange(_overflow_reported, true);
}

} // namespace weir::output
