#include "output/log_file.hh"

#include <algorithm>
#include <tuple>

#include <fcntl.h>
#include <poll.h>

namespace weir {
namespace {

// Large enough to make system calls rare, and small enough to stay in the cache.
constexpr size_t buffer_size = 128 << 10;

int open_log(const std::string &path) {
    if (path == "-")
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
}

} // namespace

LogFile::LogFile(const std::string &path, bool append)
    : _name(path == "-" ? "standard output" : path), _file(open_log(path)) {
    if (!_file || fstat(_file.get(), &_status) != 0)
        throw file_error("write to", _name);
    _stale = !append && path != "-" && S_ISREG(_status.st_mode);
    _buffer.reserve(buffer_size);
}

bool LogFile::is_same_file(const LogFile &other) const {
    return _status.st_dev == other._status.st_dev && _status.st_ino == other._status.st_ino;
}

void LogFile::add(std::string_view lines) {
    if (_buffer.size() + lines.size() > buffer_size)
        flush();
    _buffer += lines;
}

void LogFile::flush() {
    if (std::exchange(_stale, false) && ftruncate(_file.get(), 0) != 0)
        fail();
    const size_t written = write_buffer();
    if (written < _buffer.size()) {
        const size_t whole = std::string_view(_buffer.data(), written).rfind('\n') + 1;
        remove_last(written - whole);
        _lost += std::count(_buffer.begin() + whole, _buffer.end(), '\n');
    }
    _buffer.clear();
}

size_t LogFile::write_buffer() {
    size_t written = 0;
    while (written < _buffer.size() && !_failed) {
        const ssize_t count =
            write(_file.get(), _buffer.data() + written, _buffer.size() - written);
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
        const std::lock_guard lock(other->mutex());
        if (append)
            other->keep_contents();
        return other;
    }
    _open.push_back(file);
    return file;
}

void Log::attach(std::shared_ptr<LogFile> file, FaultHandler on_fault) {
    _file = std::move(file);
    _on_fault = std::move(on_fault);
}

template <typename Step>
void Log::use_file(Step &&step) {
    const std::lock_guard lock(_file->mutex());
    step();
    if (!_file->failed())
        return;
    _lost = _file->lost();
    if (const std::string fault = _file->take_fault(); !fault.empty())
        _on_fault(fault);
}

void Log::add_record(std::string_view line) {
    use_file([&] {
        ++_records;
        _file->add(line);
    });
}

void Log::add_header(std::string_view lines) {
    use_file([&] { _file->add(lines); });
}

void Log::flush() {
    use_file([&] { _file->flush(); });
}

} // namespace weir
