#include "output/log_file.hh"

#include <algorithm>
#include <tuple>

#include <fcntl.h>
#include <poll.h>

namespace weir {
namespace {

// Large enough to make system calls rare, and small enough to stay in the cache.
constexpr size_t buffer_size = 128 << 10;

int open_log(const std::string &path, int flags = 0) {
    if (path == "-")
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
}

} // namespace

bool LogBuffer::add(std::string_view lines) {
    const bool full = _lines.size() + lines.size() > buffer_size;
    if (full)
        flush();
    _lines += lines;
    return full;
}

void LogBuffer::flush() {
    _file.write(_lines);
    _lines.clear();
}

LogFile::LogFile(const std::string &path, bool append)
    : _name(path == "-" ? "standard output" : path), _file(open_log(path)) {
    if (!_file || fstat(_file.get(), &_status) != 0)
        throw file_error("write to", _name);
    _is_regular = path != "-" && S_ISREG(_status.st_mode);
    _stale = !append && _is_regular;
    if (!_is_regular)
        return;
    _mender = Mender::of(line_framing);
    announce_writer(_file);
}

LogFile::~LogFile() {
    if (_mender)
        _mender->forget(_file);
}

void LogFile::reopen() {
    struct stat status {};
    if (!_is_regular || (stat(_name.c_str(), &status) == 0 && is_file(status)))
        return;
    // A FIFO in its place must not make this wait for a reader.
    File file(open_log(_name, O_NONBLOCK));
    if (!file || fstat(file.get(), &status) != 0)
        throw file_error("reopen", _name);
    announce_writer(file);

    const std::lock_guard lock(_mutex);
    _mender->forget(_file);
    _file = std::move(file);
    _status = status;
    _stale = _written = false;
    if (status.st_size == 0)
        write_locked(_header);
}

bool LogFile::is_file(const struct stat &status) const {
    const std::lock_guard lock(_mutex);
    return _status.st_dev == status.st_dev && _status.st_ino == status.st_ino;
}

bool LogFile::is_same_file(const LogFile &other) const {
    return is_file(other._status);
}

LogBuffer &LogFile::buffer(unsigned thread) {
    const std::lock_guard lock(_mutex);
    return _buffers.try_emplace(thread, *this).first->second;
}

void LogFile::set_framing(const Framing &framing) {
    const std::lock_guard lock(_mutex);
    _framing = &framing;
    if (_mender)
        _mender = Mender::of(framing);
}

void LogFile::keep_contents() {
    const std::lock_guard lock(_mutex);
    _stale = false;
}

bool LogFile::failed() const {
    const std::lock_guard lock(_mutex);
    return _failed;
}

std::string LogFile::take_fault() {
    const std::lock_guard lock(_mutex);
    return std::exchange(_fault, {});
}

uint64_t LogFile::lost() const {
    const std::lock_guard lock(_mutex);
    return _lost;
}

void LogFile::write(std::string_view lines) {
    const std::lock_guard lock(_mutex);
    write_locked(lines);
}

void LogFile::write_header(std::string_view lines) {
    const std::lock_guard lock(_mutex);
    _header = lines;
    write_locked(lines);
}

void LogFile::begin_writing() {
    if (!std::exchange(_stale, false)) {
        mend_if_alone(_file, *_framing);
        announce_writer(_file);
    } else if (ftruncate(_file.get(), 0) != 0) {
        fail();
    }
    _mender->watch(_file);
}

void LogFile::write_locked(std::string_view lines) {
    if (!std::exchange(_written, true) && _is_regular)
        begin_writing();
    const size_t written = write_some(lines);
    if (written < lines.size()) {
        const size_t whole = _framing->whole_part(lines.substr(0, written));
        remove_last(written - whole);
        _lost += std::count(lines.begin() + whole, lines.end(), '\n');
    }
}

size_t LogFile::write_some(std::string_view lines) {
    size_t written = 0;
    while (written < lines.size() && !_failed) {
        const ssize_t count = ::write(_file.get(), lines.data() + written, lines.size() - written);
        if (count >= 0) {
            written += count;
        } else if (errno == EAGAIN) { // a parent may leave standard output non-blocking
            pollfd writable{_file.get(), POLLOUT, 0};
            poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            fail();
        }
    }
    return written;
}

void LogFile::fail() {
    _fault = file_error("write to", _name).what();
    _failed = true;
}

// A pipe cannot take bytes back, but then its reader is gone.
void LogFile::remove_last(size_t size) {
    if (size == 0)
        return;
    const off_t end = lseek(_file.get(), -static_cast<off_t>(size), SEEK_CUR);
    if (end >= 0)
        std::ignore = ftruncate(_file.get(), end);
}

std::shared_ptr<LogFile> LogFiles::open(const std::string &path, bool append) {
    _open.erase(std::remove_if(_open.begin(), _open.end(),
                               [](const auto &entry) { return entry.expired(); }),
                _open.end());
    auto file = std::make_shared<LogFile>(path, append);
    for (const auto &entry : _open) {
        auto other = entry.lock();
        if (!other || !other->is_same_file(*file))
            continue;
        if (append)
            other->keep_contents();
        return other;
    }
    _open.push_back(file);
    return file;
}

void Log::attach(std::shared_ptr<LogFile> file, FaultHandler on_fault) {
    _file = std::move(file);
    _header = std::make_shared<std::once_flag>();
    _buffer = &_file->buffer();
    _on_fault = std::move(on_fault);
}

Log Log::for_engine(unsigned thread) const {
    Log log = *this;
    log._buffer = &_file->buffer(thread);
    return log;
}

void Log::report_fault() {
    if (const std::string fault = _file->take_fault(); !fault.empty())
        _on_fault(fault);
}

void Log::add_record(std::string_view line) {
    ++_records;
    if (_buffer->add(line))
        report_fault();
}

void Log::add_header(std::string_view lines) {
    std::call_once(*_header, [&] {
        _buffer->flush();
        _file->write_header(lines);
    });
}

void Log::flush() {
    _buffer->flush();
    report_fault();
}

} // namespace weir
