// The bounded queue between the threads that carry packets and the thread of a sink.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "output/sink/sink.hh"
#include "weir/options.hh"

namespace weir::output {

/// What happens to records that find a queue full.
enum class Overflow : uint8_t {
    wait, ///< for a capture file, which can be read more slowly
    drop  ///< for a live link, whose packets must go on
};

/// Any thread may call it. Its owner must `close` it.
class SinkQueue : public std::enable_shared_from_this<SinkQueue> {
  public:
    /// Large enough to make locks and system calls rare, and small enough to stay in the cache.
    static constexpr size_t batch_size = 128 << 10;
    /// Bytes that may wait. A queue that drops must hold a burst, such as many flows timing out.
    static constexpr size_t waiting_capacity = 2 * mebibyte;
    static constexpr size_t dropping_capacity = 64 * mebibyte;
    /// Once a run is ending, a reader that is slow is waited for this long in all.
    static constexpr std::chrono::seconds slow_reader_timeout{5};
    /// Once a run is ending, a file that accepts no data for this long is given up. For pipes and
    /// sockets, see `reader_timeout`.
    static constexpr std::chrono::seconds disk_timeout{30};

    SinkQueue(std::unique_ptr<Sink> sink, Overflow overflow);

    /// Lets the sink create or change its file. Submitting the first records has the same effect.
    void start();
    /// Takes the records, or counts them as lost. It leaves `batch` empty.
    void submit(RecordBatch &batch);
    /// See `Sink::set_header`. A header is never dropped.
    void submit_header(std::string_view bytes);
    /// Waits until all is written, unless the queue drops records and packets are flowing.
    void flush();
    /// Waits until all is written or the reader is given up.
    void drain();
    /// Drains, counts what is left as lost, and ends the sink's thread.
    void close();
    /// See `Sink::reopen`.
    void reopen();

    void set_capacity(size_t bytes);
    /// The batch that one of the host's threads is filling. Logs that share a queue share these, so
    /// that their records stay in order.
    RecordBatch &batch_of(unsigned thread);

    Overflow overflow() const { return _overflow; }
    /// Records that will never be written.
    uint64_t lost() const;
    bool has_failed() const;
    /// Returns why the sink failed, but only to the first caller. Otherwise it is empty.
    std::string take_fault();
    /// Returns true once, to the first caller after a record has found the queue full.
    bool take_first_overflow();

  private:
    using Clock = std::chrono::steady_clock;
    using Lock = std::unique_lock<std::mutex>;

    struct Job {
        RecordBatch records;
        std::optional<std::string> header;
    };
    struct alignas(64) OpenBatch {
        RecordBatch records;
    };

    void start_locked();
    void push(Job job);
    template <typename Condition>
    bool wait_for(Lock &lock, bool is_final, Condition is_met);
    bool has_given_up() const;
    void fail(const std::exception &error);

    void run();
    void work_on(Lock &lock, const Job &job);

    const std::unique_ptr<Sink> _sink;
    const Overflow _overflow;
    std::mutex _sink_mutex; ///< held during each call of the sink

    mutable std::mutex _mutex; ///< for all that follows
    std::condition_variable _work;
    std::condition_variable _progress;
    std::deque<Job> _jobs; ///< the first is being written
    std::vector<RecordBatch> _spare_batches;
    std::map<unsigned, OpenBatch> _open_batches;
    size_t _capacity;
    size_t _memory = 0;
    uint64_t _unwritten = 0;
    uint64_t _lost = 0;
    Clock::time_point _last_progress;
    Clock::duration _final_wait{};
    std::string _fault;
    bool _started = false;
    bool _failed = false;
    bool _closed = false;
    bool _thread_ended = false;
    bool _overflowed = false;
    bool _overflow_reported = false;
    std::thread _thread;
};

} // namespace weir::output
