#include "output/sink/destination.hh"

#include <fcntl.h>

#include "output/sink/file_sink.hh"
#include "output/sink/pipe_sink.hh"
#include "base/text_file.hh"

namespace weir::output {
namespace {

using Status = std::optional<struct stat>;

Status status_of(const std::string &path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? Status(status) : std::nullopt;
}

Status status_of(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? Status(status) : std::nullopt;
}

bool is_same(const Status &one, const Status &other) {
    return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

std::unique_ptr<Sink> sink_for(File file, const std::string &name) {
    const Status status = file ? status_of(file.get()) : std::nullopt;
    if (!status)
        throw file_error("write to", name);
    if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode) || isatty(file.get()))
        return std::make_unique<PipeSink>(std::move(file), name);
    return std::make_unique<FileSink>(std::move(file), name);
}

} // namespace

Destination::Destination(const std::string &name) : _name(name), _path(name) {
    if (name == "-") {
        _name = "standard output";
        _path = "/dev/stdout";
    }
    if (std::string_view rest = name; skip_prefix(rest, "unix://")) {
        _way = Way::socket;
        _path = rest;
    }
    _resolved_path = resolved_path(_path);
    if (_way == Way::socket)
        return;
    _status = name == "-" ? status_of(STDOUT_FILENO) : status_of(_path);
    if (_status && !S_ISREG(_status->st_mode))
        _way = Way::other;
    // A file that is also standard output or standard error is written through that descriptor,
    // under whatever name it was given, so that the shell's redirection is respected.
    for (const int stream : {STDERR_FILENO, STDOUT_FILENO})
        if (name == "-" ? stream == STDOUT_FILENO : is_same(_status, status_of(stream))) {
            _way = Way::standard_stream;
            _stream = stream;
        }
}

bool Destination::is_same_as(const Destination &other) const {
    // A file may have been rotated since, and its inode given to another.
    const auto is_current = [](const Destination &destination) {
        return !destination.is_file() || is_same(destination._status, status_of(destination._path));
    };
    return _resolved_path == other._resolved_path ||
           (is_same(_status, other._status) && is_current(*this) && is_current(other));
}

std::unique_ptr<Sink> Destination::make_sink(const Settings &settings) const {
    if (_way == Way::file)
        return std::make_unique<FileSink>(output_file(settings));
    if (_way == Way::standard_stream)
        return sink_for(File(fcntl(_stream, F_DUPFD_CLOEXEC, 0)), _name);
    if (_way == Way::socket || S_ISSOCK(_status->st_mode))
        return std::make_unique<SocketSink>(_path, settings.reconnects);
    if (S_ISFIFO(_status->st_mode))
        return std::make_unique<FifoSink>(_path, settings.reconnects);
    if (S_ISBLK(_status->st_mode))
        throw std::runtime_error(_name + " is a disk; name a file");
    return sink_for(File(open(_path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC)), _name);
}

} // namespace weir::output
