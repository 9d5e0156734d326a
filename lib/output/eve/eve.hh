// What all records in Suricata's EVE format share.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "output/eve/passwords.hh"
#include "output/json_writer.hh"
#include "output/log.hh"
#include "weir/subscriber.hh"

namespace weir::output {

/// As Suricata spells the protocols in use today; empty for the rest.
std::string_view protocol_name(uint8_t number);

/// Adds text that came from the network, with the passwords in it hidden unless they are wanted.
void add_traffic_text(JsonWriter json, std::string_view name, std::string_view text,
                      Passwords passwords);

/// Formats records of one JSON object a line. A record is `begin`, any number of members that
/// are added through `json()`, and `finish`.
class EveRecord {
  protected:
    /// `seed` is that of the Community ID.
    explicit EveRecord(Log &log, uint16_t seed = 0) : _log(log), _seed(seed) {}

    /// Starts with the time and type, and names the flow, if any, as it looks in `direction`.
    void begin(const Event &event, const Control &control, std::string_view type,
               Direction direction);
    /// Starts a record that is about no flow, with only the time and the type.
    void begin(Time time, std::string_view type);
    void finish();

    Log &log() { return _log; }
    JsonWriter json() { return JsonWriter(_line); }
    [[gnu::always_inline]] void add_time(std::string_view name, Time time) {
        json().formatted_word(name, [&](Line &) { format_time(time); });
    }
    /// An object with what `source` knows of a flow.
    void add_fields(std::string_view name, const Subscriber &source, uint32_t slot);
    /// What `source` knows of a flow, as members of the open object.
    void add_description(const Subscriber &source, uint32_t slot);
    /// An object with the fields that `describe` gives.
    void add_fields(std::string_view name, const std::function<void(Fields &)> &describe);
    /// `pkt_src`, which says how the event's packet arrived.
    void add_packet_source(const Event &event);
    /// For a packet that is in no flow.
    void add_hosts(const Packet &packet);
    /// The members of a `flow` object that count its packets so far, and its `start`.
    void add_flow_counts(const Flow &flow);
    /// The addresses, the ports if they are known, and the protocol.
    void add_tuple(const FlowKey &key, uint8_t sender);

  private:
    void format_time(Time time);
    void add_protocol(uint8_t number);
    void add_vlans(const FlowKey &key);
    void add_ends(const Flow &flow, Direction direction);
    void add_icmp(const Event &event, std::string_view type, Direction direction);

    struct Second {
        Time number = -1;
        std::array<char, 19> text; ///< as 2017-04-07T22:24:37
    };

    Log &_log;
    uint16_t _seed;
    Line _line;
    Record _record;
    std::array<Second, 64> _recent_seconds;
};

/// The base of subscribers that write EVE records.
class EveWriter : public Subscriber, protected EveRecord {
  public:
    void flush() override { log().flush(); }

  protected:
    explicit EveWriter(Log &log, uint16_t seed = 0) : EveRecord(log, seed) {}
};

} // namespace weir::output
