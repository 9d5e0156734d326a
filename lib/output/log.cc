#include "output/log.hh"

#include <utility>

#include "output/sink/shutdown.hh"

namespace weir::output {

Log::Log(std::shared_ptr<SinkQueue> queue, std::function<void()> check)
    : _queue(std::move(queue)), _check(std::move(check)),
      _header(std::make_shared<std::once_flag>()), _batch(&_queue->batch_of(0)) {}

Log Log::with_batch(RecordBatch &batch) const {
    Log log = *this;
    log._batch = &batch;
    return log;
}

void Log::redirect(const Log &other) {
    _queue->submit(*_batch);
    const uint64_t records = _records;
    *this = other;
    _records = records;
}

void Log::add_header(std::string_view bytes) {
    std::call_once(*_header, [&] {
        _queue->submit(*_batch);
        _queue->submit_header(bytes);
    });
}

void Log::submit() {
    _queue->submit(*_batch);
    _check();
}

void Log::flush() {
    // A graph that is only checked, and never run, also gets a final flush. So a final flush must
    // not start the queue, which would create the file.
    if (!FinalFlush::is_active())
        _queue->start();
    _queue->submit(*_batch);
    _queue->flush();
    _check();
}

} // namespace weir::output
