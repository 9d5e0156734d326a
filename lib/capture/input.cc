#include "capture/input.hh"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include <cerrno>

namespace weir::capture {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr int gzip_window_bits = MAX_WBITS + 16;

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
    if (descriptor() < 0 || fstat(descriptor(), &status) != 0)
        fail(std::strerror(errno));
    else if (isatty(descriptor()))
        fail("it is a terminal, not a capture");
    else if (S_ISREG(status.st_mode))
        _size = status.st_size;
}

Input::~Input() {
    if (_zlib)
        inflateEnd(_zlib.get());
}

Bytes Input::reserve() {
    if (!_size || !_detected || gzipped())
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

Supply Input::read(Buffer &buffer, size_t wanted) {
    if (!_windows.empty()) {
        buffer.come_home();
        _windows.clear();
        lseek(descriptor(), static_cast<off_t>(_next_part), SEEK_SET);
    }
    if (_mapping && _mapping->damaged())
        fail("the file shrank while it was being read, or its disk failed");
    if (!_fault.empty())
        return Supply::ended;
    if (!_detected)
        return detect_gzip(buffer);
    return gzipped() ? read_gzipped(buffer, wanted) : read_stored(buffer, wanted);
}

Supply Input::read_stored(Buffer &buffer, size_t wanted) {
    if (!_size && !readable(descriptor()))
        return Supply::waiting;
    const Buffer::Room room = buffer.make_room(wanted);
    const ssize_t count = ::read(descriptor(), room.data, room.size);
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? Supply::waiting : fail(std::strerror(errno));
    if (count == 0) {
        const bool shrank =
            _size && static_cast<uint64_t>(lseek(descriptor(), 0, SEEK_END)) < *_size;
        return shrank ? fail("the file shrank while it was being read") : Supply::ended;
    }
    buffer.commit(count);
    _position += count;
    return Supply::more;
}

// A pipe cannot be rewound, so the first bytes go to `buffer` and are taken back if packed.
Supply Input::detect_gzip(Buffer &buffer) {
    const Supply supply = read_stored(buffer, gzip_magic.size());
    const Bytes start = buffer.unread();
    _detected = start.size >= gzip_magic.size();
    if (start.first(gzip_magic.size()).text() != gzip_magic)
        return supply;

    _packed = std::make_unique<Buffer>();
    std::memcpy(_packed->make_room(start.size).data, start.data, start.size);
    _packed->commit(start.size);
    buffer.consume(start.size);
    _zlib = std::make_unique<z_stream>();
    const int result = inflateInit2(_zlib.get(), gzip_window_bits);
    return result == Z_OK ? Supply::more : fail(zError(result));
}

Supply Input::read_gzipped(Buffer &buffer, size_t wanted) {
    // Like gzip, accept padding behind a member.
    while (!_inside_member && !_packed->unread().empty() && _packed->unread()[0] == 0)
        _packed->consume(1);
    if (_packed->unread().empty() && !_output_pending) {
        const Supply supply = read_stored(*_packed, 1);
        if (supply == Supply::ended && _inside_member && _fault.empty())
            return fail("the gzip data is cut short");
        return supply;
    }

    const Bytes packed = _packed->unread();
    const Buffer::Room room = buffer.make_room(wanted);
    _zlib->next_in = packed.data;
    _zlib->avail_in = packed.size;
    _zlib->next_out = room.data;
    _zlib->avail_out = room.size;
    const int result = inflate(_zlib.get(), Z_NO_FLUSH);
    _packed->consume(packed.size - _zlib->avail_in);
    buffer.commit(room.size - _zlib->avail_out);

    _inside_member = result != Z_STREAM_END;
    _output_pending = _inside_member && _zlib->avail_out == 0;
    if (result == Z_STREAM_END)
        inflateReset(_zlib.get());
    else if (result != Z_OK && result != Z_BUF_ERROR)
        fail(std::string("bad gzip data: ") + (_zlib->msg ? _zlib->msg : zError(result)));
    // What came out before a fault is still good; the next call ends.
    return Supply::more;
}

Supply Input::fail(std::string fault) {
    _fault = std::move(fault);
    return Supply::ended;
}

} // namespace weir::capture
