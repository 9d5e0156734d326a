#include "output/streams/stream_files.hh"

#include <cstring>
#include <utility>

namespace weir::output {
namespace {

enum class Action : uint8_t { write, end, empty };

/// Starts each record. The bytes to write follow it.
struct RecordHead {
    StreamName stream;
    uint64_t offset;
    Action action;

    std::string_view bytes() const { return {reinterpret_cast<const char *>(this), sizeof *this}; }
};

} // namespace

StreamFiles::Connection &StreamFiles::connection_of(const StreamName &stream) {
    Connection &connection = _connections[stream.slot];
    if (connection.serial != stream.serial || connection.stream != stream.stream)
        connection = {stream.serial, stream.stream, {}, {}};
    return connection;
}

StreamDirectory::File StreamFiles::open(const StreamName &stream) {
    auto &numbers = connection_of(stream).numbers;
    std::optional<uint32_t> &number = numbers[stream.sender];
    if (number)
        return _directory->reopen(stream.key, stream.sender, *number);
    std::optional<uint32_t> chosen = numbers[stream.sender ^ 1];
    StreamDirectory::File file = _directory->create(stream.key, stream.sender, chosen);
    number = chosen;
    return file;
}

void StreamFiles::write(const StreamName &stream, uint64_t offset, iovec *pieces, size_t count) {
    const StreamDirectory::File file = open(stream);
    uint64_t &size = connection_of(stream).file_sizes[stream.sender];
    if (const uint64_t old_size = std::exchange(size, offset); offset > old_size)
        _directory->list_hole(file.name, old_size, offset - old_size);
    uint64_t end = offset;
    for (size_t i = 0; i < count; ++i)
        end += pieces[i].iov_len;
    // If this fails, the next write lists these bytes as a hole.
    _directory->write(file, offset, pieces, count);
    size = end;
}

void StreamFiles::end(const StreamName &stream, uint64_t length) {
    const uint64_t size = connection_of(stream).file_sizes[stream.sender];
    if (size != 0 && size < length)
        _directory->list_hole(open(stream).name, size, length - size);
}

void StreamFiles::empty(const StreamName &stream) {
    if (const uint64_t size = std::exchange(connection_of(stream).file_sizes[stream.sender], 0))
        _directory->empty(open(stream), size);
}

void QueuedStreams::write(const StreamName &stream, uint64_t offset, iovec *pieces, size_t count) {
    _record = RecordHead{stream, offset, Action::write}.bytes();
    for (size_t i = 0; i < count; ++i)
        _record.append(static_cast<const char *>(pieces[i].iov_base), pieces[i].iov_len);
    _log.add({"stream", stream.serial, _record});
}

void QueuedStreams::end(const StreamName &stream, uint64_t length) {
    _log.add({"stream", stream.serial, RecordHead{stream, length, Action::end}.bytes()});
}

void QueuedStreams::empty(const StreamName &stream) {
    _log.add({"stream", stream.serial, RecordHead{stream, 0, Action::empty}.bytes()});
}

size_t StreamFileSink::write(Records records) {
    const std::string_view record = records[0].bytes;
    RecordHead head{};
    std::memcpy(&head, record.data(), sizeof head);
    iovec bytes{const_cast<char *>(record.data()) + sizeof head, record.size() - sizeof head};
    switch (head.action) {
    case Action::write:
        _files.write(head.stream, head.offset, &bytes, 1);
        break;
    case Action::end:
        _files.end(head.stream, head.offset);
        break;
    case Action::empty:
        _files.empty(head.stream);
        break;
    }
    if (records.size() == 1)
        _files.flush();
    return 1;
}

} // namespace weir::output
