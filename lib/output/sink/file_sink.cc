#include "output/sink/file_sink.hh"

#include <fcntl.h>

#include <utility>

#include "output/sink/own_mark.hh"
#include "output/sink/renaming.hh"

namespace weir::output {
namespace {

struct stat status_of(const File &file) {
    struct stat status {};
    fstat(file.get(), &status);
    return status;
}

/// Whether it holds nothing that another program wrote.
bool is_own(const File &file) {
    const struct stat status = status_of(file);
    return S_ISREG(status.st_mode) && (status.st_size == 0 || is_marked_as_own(file));
}

/// Whether the file is also standard error, and ends in a message that a full disk cut short.
bool ends_in_torn_message(const File &contents) {
    const struct stat own = status_of(contents);
    struct stat messages {};
    char last = '\n';
    return fstat(STDERR_FILENO, &messages) == 0 && messages.st_dev == own.st_dev &&
           messages.st_ino == own.st_ino && pread(contents.get(), &last, 1, own.st_size - 1) == 1 &&
           last != '\n';
}

/// Fails for a device, and for a file that may only be appended to.
bool remove_last_bytes(const File &file, size_t size) {
    const off_t end = lseek(file.get(), -static_cast<off_t>(size), SEEK_CUR);
    return end >= 0 && ftruncate(file.get(), end) == 0;
}

} // namespace

void FileSink::start() {
    if (_target) {
        _file = _target->open();
    } else if (S_ISREG(status_of(_file).st_mode)) {
        _lock = open_again(_file, O_RDONLY);
        announce_writer(_lock);
    }
    _is_own = is_own(_file);
}

size_t FileSink::write(Records records) {
    if (const std::optional<std::system_error> error = std::exchange(_error, std::nullopt))
        throw std::system_error(*error);
    if (_has_failed && _pending.empty() && ends_in_torn_message(_lock))
        _pending = "\n";
    write_pending();
    const size_t size = write_fully(_file, records.bytes());
    _has_failed = size != records.bytes().size();
    if (!_has_failed) {
        mark();
        return records.size();
    }
    _error = file_error("write to", _name);
    const size_t whole = records.within(size).size();
    const size_t torn = size - records.first(whole).bytes().size();
    if (torn != 0 && !remove_last_bytes(_file, torn))
        _pending = records[whole].bytes.substr(torn);
    mark();
    return whole;
}

void FileSink::set_header(std::string_view bytes) {
    _header = bytes;
    _pending += bytes;
    write_pending();
    mark();
}

void FileSink::mark() const {
    if (_is_own)
        mark_as_own(_file);
}

void FileSink::write_pending() {
    const size_t size = write_fully(_file, _pending);
    if (size == _pending.size())
        return _pending.clear();
    _has_failed = true;
    const std::system_error error = file_error("write to", _name);
    if (size != 0 && !remove_last_bytes(_file, size))
        _pending.erase(0, size);
    throw std::system_error(error);
}

void FileSink::reopen() {
    if (!_target || !_file)
        return;
    const struct stat old = status_of(_file);
    if (struct stat named{}; stat(_name.c_str(), &named) == 0 && named.st_dev == old.st_dev &&
                             named.st_ino == old.st_ino)
        return;
    File file = _target->reopen();
    const bool was_own = is_own(file);
    if (status_of(file).st_size == 0 && write_fully(file, _header) != _header.size())
        throw file_error("reopen", _name);
    _file = std::move(file);
    _pending.clear();
    _is_own = was_own;
    mark();
}

ReplacingSink::ReplacingSink(OutputFile target) : _target(std::move(target)) {
    check_renaming(_target.path());
}

size_t ReplacingSink::write(Records records) {
    OutputFile::Replacement replacement(_target);
    replacement.write(records[0].bytes);
    _target.move_other_kind_aside();
    replacement.commit();
    return 1;
}

} // namespace weir::output
