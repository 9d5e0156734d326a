// One engine's IPFIX messages, on their way to a collector or a file.
#pragma once

#include <optional>

#include "base/socket_address.hh"
#include "output/ipfix/message.hh"
#include "base/file.hh"
#include "output/sink/file_kind.hh"
#include "output/log.hh"

namespace weir::output::ipfix {

extern const FileKind file_kind;

struct Counters {
    uint64_t records = 0;
    uint64_t lost = 0;
};

class Stream {
  public:
    /// A datagram fits a path of 1,500 bytes, with room for a tunnel.
    static constexpr size_t max_datagram = 1400;
    static constexpr size_t max_in_file = 32768;
    /// Templates are sent again after this many messages, after this much time, and after a loss.
    static constexpr unsigned template_messages = 20;
    static constexpr Time template_period = 10 * second;

    /// Over UDP, without ever waiting. While there is no route, records are counted as lost. Throws
    /// `std::system_error` for an address that cannot be sent to at all, such as a broadcast.
    Stream(const SocketAddress &collector, uint32_t domain, Counters &counters);
    /// Every message in a file has its own templates, since the file may be rotated.
    Stream(Log &file, uint32_t domain, Counters &counters);

    void add(const Record &record, Time now);
    void flush();

  private:
    bool try_connect();
    void emit();
    void send(std::string_view datagram);
    void note_refusal();

    Log *_file = nullptr;
    File _socket;
    std::optional<SocketAddress> _unconnected; ///< the collector, until there is a route to it
    uint32_t _domain;
    Counters *_counters;

    Message _message;
    bool _is_open = false;
    Time _now = 0;
    uint32_t _sequence = 0;
    uint32_t _unconfirmed = 0; ///< the records of the last datagram, unless it was refused
    unsigned _messages_to_templates = 0;
    Time _templates_due = 0;
};

} // namespace weir::output::ipfix
