#include "io/capture/file_reader.hh"

#include <fmt/format.h>
#include <poll.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace weir::io::capture {

namespace {

/// Waits until the descriptor is readable. A signal to stop ends the wait, but SIGHUP does not.
bool wait_for(int descriptor) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    sigaddset(&blocked, SIGHUP);
    pollfd request{descriptor, POLLIN, 0};
    return ppoll(&request, 1, nullptr, &blocked) >= 0;
}

} // namespace

FileReader::FileReader(const std::string &path, size_t chunk_size)
    : _name(path == standard_input ? "standard input" : path), _input(path), _buffer(chunk_size) {}

bool FileReader::read_header() {
    while (_offset == 0) {
        const ReadResult read_result = refill();
        if (read_result == ReadResult::ended)
            return false;
        if (read_result == ReadResult::waiting && !wait_for(_input.descriptor()))
            fail(std::strerror(errno));
        Frame none;
        pass(parse(none));
    }
    return true;
}

bool FileReader::next_after(Record record, Frame &frame) {
    for (; record.kind != Record::packet; record = parse(frame))
        if (!pass(record))
            return false;
    advance(record.size);
    return true;
}

// Deals with anything but a packet. False if there is no more to parse for now.
bool FileReader::pass(Record record) {
    if (record.kind == Record::partial) {
        _wanted = record.size;
        return false;
    }
    if (record.kind == Record::corrupt) {
        fail(fmt::format("corrupt at {}: {}", here(), _format->problem()));
        return false;
    }
    _skipped.blank += record.kind == Record::blank;
    _skipped.unknown += record.kind == Record::unknown;
    _to_discard = record.size;
    discard();
    return true;
}

void FileReader::discard() {
    const size_t count = std::min(_to_discard, _buffer.unread().size);
    _buffer.consume(count);
    _discarded += count;
    _to_discard -= count;
    _parsing = _to_discard == 0;
    if (_parsing)
        _offset += std::exchange(_discarded, 0);
}

ReadResult FileReader::refill() {
    if (!_fault.empty())
        return ReadResult::ended;
    const ReadResult read_result = _input.read(_buffer, _wanted);
    if (read_result == ReadResult::ended)
        return end();
    if (_to_discard != 0)
        discard();
    if (!_format && _buffer.unread().size >= magic_size)
        return identify();
    return read_result;
}

void FileReader::append(Bytes part) {
    _input.append(_buffer, part);
    if (_to_discard != 0)
        discard();
}

std::shared_ptr<const void> FileReader::share() {
    if (!_input.windows().empty())
        return std::make_shared<Input::Windows>(_input.windows());
    return std::shared_ptr<Chunk>(lend(), [](Chunk *chunk) { chunk->release(); });
}

ReadResult FileReader::identify() {
    _format = detect_format(_buffer.unread());
    _parsing = _format != nullptr;
    return _format ? ReadResult::more : fail(describe_unknown_format(_buffer.unread()));
}

ReadResult FileReader::end() {
    const size_t left = _buffer.unread().size + _discarded;
    if (!_input.fault().empty())
        return fail(_input.fault() + (_format ? ", at " + here() : ""));
    _is_empty = !_format && left == 0;
    if (!_format)
        return fail(_is_empty ? "it is empty" : describe_unknown_format(_buffer.unread()));
    if (_offset == 0)
        return fail(fmt::format("cut short at byte {}, inside the file header", left));
    if (left != 0)
        return fail(fmt::format("cut short inside the record at {}", here()));
    return ReadResult::ended;
}

ReadResult FileReader::fail(const std::string &reason) {
    _fault = fmt::format("{}: {}", _name, reason);
    _parsing = false;
    return ReadResult::ended;
}

std::string FileReader::here() const {
    return fmt::format("byte {}{}", _offset, _input.is_compressed() ? " of the unpacked data" : "");
}

} // namespace weir::io::capture
