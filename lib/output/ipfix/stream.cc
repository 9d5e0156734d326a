#include "output/ipfix/stream.hh"

#include <cerrno>
#include <tuple>

#include "output/sink/fault.hh"

namespace weir::output::ipfix {
namespace {

/// A message starts with its version and its length.
constexpr size_t prefix_size = 4;

/// 0 if these are not the first bytes of a message.
size_t length_of(const void *prefix) {
    constexpr uint16_t version = 10;
    const Bytes bytes{static_cast<const uint8_t *>(prefix), prefix_size};
    return bytes.be16(0) == version ? bytes.be16(2) : 0;
}

bool is_message(std::string_view start) {
    return start.size() >= prefix_size && length_of(start.data()) != 0;
}

// Removes a partly written last message. Finding message boundaries means reading the whole file,
// so that is done only if its size is a multiple of the page size, as after a write that a kill cut
// short.
void cut_torn_message(const File &log, const File &contents, off_t size) {
    if (size % getpagesize() != 0)
        return;
    off_t whole = 0;
    for (char prefix[prefix_size]; size - whole >= off_t{prefix_size};) {
        if (pread(contents.get(), prefix, prefix_size, whole) != prefix_size)
            return;
        const auto length = static_cast<off_t>(length_of(prefix));
        if (length == 0) // not an IPFIX message, so leave the file alone
            return;
        if (length > size - whole)
            break;
        whole += length;
    }
    std::ignore = ftruncate(log.get(), whole);
}

/// These errors of `connect` end once the network is up. Any other means that the address is wrong.
bool lacks_route(int error) {
    return error == ENETUNREACH || error == EHOSTUNREACH || error == ENETDOWN ||
           error == EADDRNOTAVAIL;
}

} // namespace

const FileKind file_kind{"IPFIX file", is_message, cut_torn_message};

Stream::Stream(Log &file, uint32_t domain, Counters &counters)
    : _file(&file), _domain(domain), _counters(&counters) {}

Stream::Stream(const SocketAddress &collector, uint32_t domain, Counters &counters)
    : _socket(socket(collector.address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      _unconnected(collector), _domain(domain), _counters(&counters) {
    if (!_socket || (!try_connect() && !lacks_route(errno)))
        throw file_error("send to", collector.name);
}

// Only a connected socket is told that nothing listens.
bool Stream::try_connect() {
    if (_unconnected && connect(_socket.get(), _unconnected->get(), _unconnected->size) == 0)
        _unconnected.reset();
    return !_unconnected;
}

void Stream::add(const Record &record, Time now) {
    _now = std::max(_now, now);
    if (!std::exchange(_is_open, true)) {
        const bool templates = _file || _messages_to_templates == 0 || _now >= _templates_due;
        if (templates) {
            _messages_to_templates = template_messages;
            _templates_due = _now + template_period;
        }
        --_messages_to_templates;
        _message.start(templates);
    }
    _message.add(record);
    ++_counters->records;
    if (_message.size() + Message::max_growth > (_file ? max_in_file : max_datagram))
        emit();
}

void Stream::flush() {
    if (_is_open)
        emit();
    if (_file)
        _file->flush();
    else
        note_refusal();
}

void Stream::emit() {
    const std::string_view bytes = _message.finish(_now, _sequence, _domain);
    // Lost records are numbered too, which is how a collector learns of them.
    _sequence += _message.records();
    _is_open = false;
    if (_file)
        _file->add({"ipfix", _domain, bytes, static_cast<uint32_t>(_message.records())});
    else
        send(bytes);
}

void Stream::send(std::string_view datagram) {
    note_refusal();
    if (!try_connect() || ::send(_socket.get(), datagram.data(), datagram.size(), 0) < 0) {
        _counters->lost += _message.records();
        _messages_to_templates = 0;
        return;
    }
    _unconfirmed = _message.records();
    note_refusal();
}

void Stream::note_refusal() {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(_socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error == 0)
        return;
    _counters->lost += std::exchange(_unconfirmed, 0);
    _messages_to_templates = 0;
}

} // namespace weir::output::ipfix
