#include "collect/ipfix_stream.hh"

namespace weir::ipfix {

Stream::Stream(const Endpoint &collector, uint32_t domain, Counters &counters)
    : _socket(socket(collector.address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      _domain(domain), _counters(&counters) {
    // Only a connected socket is told that nothing listens.
    if (!_socket || connect(_socket.get(), collector.get(), collector.size) != 0)
        throw file_error("send to", collector.name);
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
        _file->add_record(bytes);
    else
        send(bytes);
}

void Stream::send(std::string_view datagram) {
    note_refusal();
    if (::send(_socket.get(), datagram.data(), datagram.size(), 0) < 0) {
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

} // namespace weir::ipfix
