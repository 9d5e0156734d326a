#include "output/files/spool_access.hh"

#include "base/ascii.hh"
#include "output/sink/shutdown.hh"

namespace weir::output {
namespace {

/// What a record takes in the queue, where each has a batch of its own.
uint64_t queued_size(std::string_view record) {
    constexpr uint64_t overhead = 256;
    return record.size() + overhead;
}

} // namespace

StoreResult DirectSpool::room_for(size_t) const {
    return _has_failed ? StoreResult::write_failed : StoreResult::stored;
}

bool DirectSpool::send(const SpoolCommand &command, std::string_view bytes) {
    try {
        _spool.run(command, bytes);
        return true;
    } catch (const std::runtime_error &error) {
        _has_failed = true;
        _on_fault(error.what());
        return false;
    }
}

class QueuedSpool::DirectorySink final : public Sink {
  public:
    DirectorySink(std::shared_ptr<ContentDirectory> directory, std::shared_ptr<Status> status,
                  FaultHandler warn)
        : _directory(std::move(directory)), _spool(_directory), _status(std::move(status)),
          _warn(std::move(warn)) {}

    bool connect() override {
        if (!std::exchange(_has_started, true))
            attempt([&] { _directory->start(); });
        return true;
    }

    size_t write(Records records) override {
        const std::string_view record = records[0].bytes;
        const auto command = ascii::bytes_of(record).load<SpoolCommand>(0);
        if (!attempt([&] { _spool.run(command, record.substr(sizeof command)); }))
            _status->lost += command.kind == SpoolCommand::commit ? 1 : 0;
        _status->waiting_bytes -= queued_size(record);
        return 1;
    }

  private:
    template <typename Step>
    bool attempt(Step &&step) {
        try {
            step();
            return true;
        } catch (const std::runtime_error &error) {
            _status->retry_time = std::chrono::steady_clock::now() + retry_period;
            if (!_status->has_failed.exchange(true))
                _warn(std::string(error.what()) + "; files are not stored while this lasts");
            return false;
        }
    }

    std::shared_ptr<ContentDirectory> _directory;
    Spool _spool;
    std::shared_ptr<Status> _status;
    FaultHandler _warn;
    bool _has_started = false;
};

QueuedSpool::QueuedSpool(std::shared_ptr<ContentDirectory> directory, uint64_t capacity,
                         FaultHandler warn)
    : _capacity(capacity),
      _queue(std::make_shared<SinkQueue>(
          std::make_unique<DirectorySink>(std::move(directory), _status, std::move(warn)),
          Overflow::drop)) {
    _queue->set_capacity(SIZE_MAX);
}

StoreResult QueuedSpool::room_for(size_t size) const {
    if (_status->has_failed && std::chrono::steady_clock::now() < _status->retry_time.load())
        return StoreResult::write_failed;
    return _status->waiting_bytes + size > _capacity ? StoreResult::queue_full
                                                     : StoreResult::stored;
}

bool QueuedSpool::send(const SpoolCommand &command, std::string_view bytes) {
    _record.assign(reinterpret_cast<const char *>(&command), sizeof command).append(bytes);
    _status->waiting_bytes += queued_size(_record);
    _batch.add({"file", command.content, _record, command.kind == SpoolCommand::commit ? 1U : 0U});
    _queue->submit(_batch);
    _batch = {}; // the queue has handed back a spare batch, whose size `_capacity` does not cover
    return !_queue->has_failed();
}

void QueuedSpool::flush() {
    // A graph that is only checked has a final flush too.
    if (!FinalFlush::is_active())
        _queue->start();
    _queue->flush();
}

} // namespace weir::output
