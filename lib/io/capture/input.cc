#include "io/capture/input.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "io/capture/decompressor.hh"
#include "io/capture/format.hh"

namespace weir::io::capture {
namespace {

int open_descriptor(const std::string &path) {
    if (path == standard_input)
        return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    // Without O_NONBLOCK, opening a FIFO waits for its writer.
    return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool readable(int descriptor) {
    pollfd request{descriptor, POLLIN, 0};
    return poll(&request, 1, 0) > 0;
}

} // namespace

Input::Input(const std::string &path) : _file(open_descriptor(path)) {
    struct stat status {};
    if (!_file || fstat(_file.get(), &status) != 0)
        fail(std::strerror(errno));
    else if (isatty(descriptor()))
        fail("it is a terminal, not a capture");
    else if (S_ISREG(status.st_mode))
        _size = status.st_size;
}

Input::~Input() = default;

int Input::descriptor() const {
    return _decompressor ? _decompressor->descriptor() : _file.get();
}

uint64_t Input::position() const {
    return _position + (_decompressor ? _decompressor->consumed() : 0);
}

Bytes Input::reserve() {
    if (!_size || !_detected || is_compressed())
        return {};
    if (_next_part == 0) {
        _next_part = lseek(descriptor(), 0, SEEK_CUR);
        if (_next_part + part_size <= *_size)
            _mapping = Mapping::of(descriptor(), *_size);
    }
    if (!_mapping || _mapping->damaged() || _next_part + part_size > *_size)
        return {};
    return {_mapping->bytes().data + std::exchange(_next_part, _next_part + part_size), part_size};
}

void Input::append(Buffer &buffer, Bytes part) {
    buffer.extend_over(part);
    _position += part.size;
    const uint8_t *start = buffer.unread().data;
    if (_windows.empty())
        _windows.push_back(std::make_shared<Window>(_mapping, start));
    while (_windows.back()->end() < part.end())
        _windows.push_back(std::make_shared<Window>(_mapping, _windows.back()->end()));
    while (_windows.front()->end() <= start)
        _windows.erase(_windows.begin());
}

ReadResult Input::read(Buffer &buffer, size_t wanted) {
    if (!_windows.empty()) {
        buffer.end_extension();
        _windows.clear();
        lseek(descriptor(), static_cast<off_t>(_next_part), SEEK_SET);
    }
    if (_mapping && _mapping->damaged())
        fail("the file shrank while it was being read, or its disk failed");
    if (!_fault.empty())
        return ReadResult::ended;
    if (!_detected)
        return read_start(buffer);
    return read_some(buffer, wanted);
}

// Returns `waiting` for a pipe that has no data. For a compressed regular file it blocks, since the
// decompressor is sure to deliver soon.
ReadResult Input::read_some(Buffer &buffer, size_t wanted) {
    if (!_size && !readable(descriptor()))
        return ReadResult::waiting;
    const Buffer::Room room = buffer.make_room(wanted);
    const ssize_t count = ::read(descriptor(), room.data, room.size);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? ReadResult::waiting : fail(std::strerror(errno));
    if (count == 0) {
        if (_size && static_cast<uint64_t>(lseek(_file.get(), 0, SEEK_END)) < *_size)
            return fail("the file shrank while it was being read");
        return _decompressor ? fail(_decompressor->fault()) : ReadResult::ended;
    }
    buffer.commit(count);
    if (!_decompressor)
        _position += count;
    return ReadResult::more;
}

// A pipe cannot be rewound, so the first bytes go to `buffer`. Unless they start a capture, they
// are taken back and go through the decompressor.
ReadResult Input::read_start(Buffer &buffer) {
    const ReadResult read_result = read_some(buffer, magic_size);
    const Bytes start = buffer.unread();
    _detected = start.size >= magic_size;
    if (!_detected || detect_format(start))
        return read_result;
    try {
        _decompressor = std::make_unique<Decompressor>(_file.get(), start);
    } catch (const std::system_error &error) {
        return fail(error.what());
    }
    buffer.consume(start.size);
    return ReadResult::more;
}

ReadResult Input::fail(std::string fault) {
    _fault = std::move(fault);
    return ReadResult::ended;
}

} // namespace weir::io::capture
