#include "output/sink/retrying_sink.hh"

#include <utility>

#include "base/process/exit_status.hh"

namespace weir::output {
namespace {

/// A short record may still fit on a full disk, so a success this soon after a failure is not
/// reported as a recovery.
constexpr std::chrono::seconds recovery_time{1};

bool is_disk_full(const std::system_error &error) {
    return error.code().value() == ENOSPC || error.code().value() == EDQUOT;
}

} // namespace

template <typename Step>
bool RetryingSink::attempt(Step &&step) {
    try {
        step();
        return true;
    } catch (const std::system_error &error) {
        note_failure(error);
        return false;
    }
}

void RetryingSink::start() {
    try {
        _sink->start();
        _started = true;
    } catch (const std::system_error &error) {
        if (!is_disk_full(error))
            throw;
        note_failure(error);
    }
}

// After a failure it returns true, so that `write` is called and gives the records up.
bool RetryingSink::connect() {
    bool connected = true;
    _ready = attempt([&] {
        if (!_started)
            _sink->start();
        _started = true;
        if (const std::optional<std::string> header = std::exchange(_header, std::nullopt))
            _sink->set_header(*header);
        connected = _sink->connect();
    });
    return connected;
}

size_t RetryingSink::write(Records records) {
    size_t written = 0;
    if (_ready && attempt([&] { written = _sink->write(records); })) {
        if (written == records.size())
            note_success();
        return written;
    }
    for (size_t i = 0; i < records.size(); ++i)
        _lost += records[i].count;
    return records.size();
}

uint64_t RetryingSink::take_refused() {
    return std::exchange(_lost, 0) + _sink->take_refused();
}

void RetryingSink::set_header(std::string_view bytes) {
    _header = bytes;
}

void RetryingSink::note_failure(const std::system_error &error) {
    fail_at_exit();
    if (!std::exchange(_last_failure, Clock::now()))
        _notify(std::string(error.what()) + "; its records are lost until writing works again");
}

void RetryingSink::note_success() {
    if (!_last_failure || Clock::now() - *_last_failure < recovery_time)
        return;
    _last_failure.reset();
    _notify("writing to " + _name + " works again");
}

} // namespace weir::output
