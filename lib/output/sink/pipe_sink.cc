#include "output/sink/pipe_sink.hh"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>

#include "output/sink/fault.hh"

namespace weir::output {
namespace {

constexpr int poll_milliseconds = 50;

bool has_reader_left() {
    return errno == EPIPE || errno == ECONNRESET || errno == ECONNREFUSED || errno == ENOTCONN;
}

} // namespace

bool PipeSink::connect() {
    if (!_file) {
        _file = open();
        _needs_header = !_header.empty();
        _sent = 0;
    }
    if (_file && _needs_header)
        _needs_header = !send(_header);
    return _file && !_needs_header;
}

void PipeSink::set_header(std::string_view bytes) {
    _header = bytes;
    _needs_header = true;
}

size_t PipeSink::write(Records records) {
    const size_t count =
        takes_datagrams() ? 1 : std::max<size_t>(records.within(PIPE_BUF).size(), 1);
    return send(records.first(count).bytes()) ? count : 0;
}

/// Returns whether all is sent. If not, the next call must be for the same bytes.
bool PipeSink::send(std::string_view bytes) {
    while (_sent < bytes.size()) {
        pollfd writable{_file.get(), POLLOUT, 0};
        if (poll(&writable, 1, poll_milliseconds) <= 0)
            return false;
        const std::string_view part = takes_datagrams() ? bytes : bytes.substr(_sent, PIPE_BUF);
        const ssize_t size = ::write(_file.get(), part.data(), part.size());
        if (size >= 0) {
            _sent += size;
            continue;
        }
        if (errno == EMSGSIZE) {
            ++_refused;
            break;
        }
        if (_reconnects && has_reader_left()) {
            _file = File();
        } else if (errno != EAGAIN && errno != EINTR) {
            _sent = 0;
            throw file_error("write to", _name);
        }
        return false;
    }
    _sent = 0;
    return true;
}

FifoSink::FifoSink(std::string path, bool reconnects) : PipeSink(std::move(path), reconnects) {
    if (faccessat(AT_FDCWD, name().c_str(), W_OK, AT_EACCESS) != 0)
        throw file_error("write to", name());
}

File FifoSink::open() {
    File file(::open(name().c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno != ENXIO && !(reconnects() && errno == ENOENT))
        throw file_error("write to", name());
    return file;
}

SocketSink::SocketSink(const std::string &path, bool reconnects)
    : PipeSink("unix://" + path, reconnects) {
    _address.sun_family = AF_UNIX;
    if (path.empty() || path.size() >= sizeof _address.sun_path)
        throw std::runtime_error(name() + ": the path of a socket must have 1 to 107 bytes");
    path.copy(_address.sun_path, path.size());
    if (!reconnects && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0)
        throw file_error("connect to", name());
}

File SocketSink::open() {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
        _type = type;
        File file(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        if (file && ::connect(file.get(), reinterpret_cast<const sockaddr *>(&_address),
                              sizeof _address) == 0)
            return file;
        if (errno != EPROTOTYPE)
            break;
    }
    if (errno != EAGAIN && !(reconnects() && (errno == ENOENT || errno == ECONNREFUSED)))
        throw file_error("connect to", name());
    return {};
}

} // namespace weir::output
