// IPFIX messages (RFC 7011) of bidirectional flow records (RFC 5103).
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "weir/flow.hh"

namespace weir::output::ipfix {

/// The values of flowEndReason.
enum class Reason : uint8_t { idle = 1, active, end_of_flow, forced, lack_of_resources };

/// A flow's packets since its last record.
struct Usage {
    Time first;
    Time last;
    std::array<uint64_t, 2> packets;
    std::array<uint64_t, 2> octets; ///< of IP datagrams
    std::array<uint8_t, 2> tcp_flags;

    bool empty() const { return packets[to_server] + packets[to_client] == 0; }
};

struct Record {
    const Flow &flow;
    const Usage &usage;
    Reason reason;
    std::string_view application;
};

class Message {
  public:
    /// The most that `add` appends: a template set of 88 bytes, and a data set of 130.
    static constexpr size_t max_growth = 88 + 130;

    /// Empties it. With `templates`, the first record of each kind brings its template.
    void start(bool templates);
    void add(const Record &record);
    /// `sequence` counts the records of all earlier messages. The result lasts until `start`.
    std::string_view finish(Time now, uint32_t sequence, uint32_t domain);

    size_t size() const { return _bytes.size(); }
    uint32_t records() const { return _records; }

  private:
    void add_template(uint16_t id, const Record &example);
    void open_set(uint16_t id);
    void close_set();

    std::string _bytes;
    uint32_t _records = 0;
    uint16_t _set_id = 0;
    size_t _set_start = 0;
    unsigned _announced = 0; ///< a bit for each template that the reader has
};

} // namespace weir::output::ipfix
