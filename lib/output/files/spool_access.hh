// The two ways in which an engine reaches its spool: at once, or through a queue.
#pragma once

#include "output/files/spool.hh"
#include "output/sink/sink_queue.hh"

namespace weir::output {

class SpoolAccess {
  public:
    virtual ~SpoolAccess() = default;

    /// Why it would refuse this many bytes now; `stored` if it would take them.
    virtual StoreResult room_for(size_t size) const = 0;
    /// Returns false if the command is known to have failed.
    virtual bool send(const SpoolCommand &command, std::string_view bytes) = 0;
    virtual void flush() = 0;
};

/// For a capture file. It writes on the caller's thread, and takes nothing after a fault.
class DirectSpool final : public SpoolAccess {
  public:
    DirectSpool(std::shared_ptr<ContentDirectory> directory, FaultHandler on_fault)
        : _spool(std::move(directory)), _on_fault(std::move(on_fault)) {}

    StoreResult room_for(size_t size) const override;
    bool send(const SpoolCommand &command, std::string_view bytes) override;
    void flush() override {}

  private:
    Spool _spool;
    FaultHandler _on_fault;
    bool _has_failed = false;
};

/// For a live link. Another thread writes, so that a slow disk never stops packets. It refuses
/// bytes before its queue would have to drop them, so a file's record can say so.
class QueuedSpool final : public SpoolAccess {
  public:
    /// After a failed write, it refuses bytes for this long.
    static constexpr std::chrono::seconds retry_period{5};

    /// What the two threads share. The element reads it for as long as it likes.
    struct Status {
        std::atomic<uint64_t> waiting_bytes = 0;
        std::atomic<uint64_t> lost = 0; ///< contents that were committed, and then not written
        std::atomic<bool> has_failed = false;
        std::atomic<std::chrono::steady_clock::time_point> retry_time{};
    };

    /// `warn` is told of the first failed write. The owner must close `queue()`.
    QueuedSpool(std::shared_ptr<ContentDirectory> directory, uint64_t capacity, FaultHandler warn);

    StoreResult room_for(size_t size) const override;
    bool send(const SpoolCommand &command, std::string_view bytes) override;
    void flush() override;

    const std::shared_ptr<SinkQueue> &queue() const { return _queue; }
    std::shared_ptr<const Status> status() const { return _status; }

  private:
    class DirectorySink;

    const uint64_t _capacity;
    std::shared_ptr<Status> _status = std::make_shared<Status>();
    std::shared_ptr<SinkQueue> _queue;
    std::string _record;
    RecordBatch _batch;
};

} // namespace weir::output
