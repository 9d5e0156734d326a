// The handle through which a packet thread writes records to an output.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "output/sink/sink_queue.hh"

namespace weir::output {

/// Gathers records into batches for a queue. One thread uses it at a time.
class Log {
  public:
    /// `check` is called after each batch, to report what has gone wrong with the queue.
    Log(std::shared_ptr<SinkQueue> queue, std::function<void()> check);
    Log() = default;
    /// A copy of this log that uses the batch of the host's `thread`.
    Log for_thread(unsigned thread) const { return with_batch(_queue->batch_of(thread)); }
    /// A copy of this log that uses the caller's own batch.
    Log with_batch(RecordBatch &batch) const;

    /// Hands over what it has gathered, and from now on writes where `other` does.
    void redirect(const Log &other);

    void add(const Record &record) {
        ++_records;
        _batch->add(record);
        if (_batch->memory() >= SinkQueue::batch_size)
            submit();
    }
    /// Bytes that are no record, and that come before the records of every thread's copy of this
    /// log. The first call wins.
    void add_header(std::string_view bytes);
    void flush();

    uint64_t records() const { return _records; }

  private:
    void submit();

    std::shared_ptr<SinkQueue> _queue;
    std::function<void()> _check;
    std::shared_ptr<std::once_flag> _header;
    RecordBatch *_batch = nullptr;
    uint64_t _records = 0;
};

} // namespace weir::output
