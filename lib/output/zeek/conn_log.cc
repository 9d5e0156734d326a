#include "output/zeek/conn_log.hh"

#include <fmt/chrono.h>
#include <xxhash.h>

#include "output/json_writer.hh"
#include "output/zeek/local_address.hh"
#include "output/zeek/zeek_service.hh"

namespace weir::output {
namespace {

struct Column {
    std::string_view name;
    std::string_view type;
};

constexpr Column columns[] = {
    {"ts", "time"},          {"uid", "string"},          {"id.orig_h", "addr"},
    {"id.orig_p", "port"},   {"id.resp_h", "addr"},      {"id.resp_p", "port"},
    {"proto", "enum"},       {"service", "string"},      {"duration", "interval"},
    {"orig_bytes", "count"}, {"resp_bytes", "count"},    {"conn_state", "string"},
    {"local_orig", "bool"},  {"local_resp", "bool"},     {"missed_bytes", "count"},
    {"history", "string"},   {"orig_pkts", "count"},     {"orig_ip_bytes", "count"},
    {"resp_pkts", "count"},  {"resp_ip_bytes", "count"}, {"tunnel_parents", "set[string]"}};

/// Takes a value for each of `columns` in turn, and spells it in either syntax.
class Row {
  public:
    Row(Line &line, ConnLogWriter::Syntax syntax)
        : _line(line), _json(line), _is_json(syntax == ConnLogWriter::Syntax::json) {
        _is_json ? _json.begin_record() : _line.clear();
    }

    void unset() {
        if (_is_json)
            ++_column;
        else
            next_cell().add("-");
    }
    void count(uint64_t value) {
        _is_json ? _json.number(next_name(), value) : next_cell().add_number(value);
    }
    void seconds(Time time) {
        const auto write = [&](Line &line) {
            line.format(FMT_COMPILE("{}.{:06}"), time / second, time % second / microsecond);
        };
        _is_json ? _json.formatted_number(next_name(), write) : write(next_cell());
    }
    void flag(bool value) {
        _is_json ? _json.flag(next_name(), value) : next_cell().add(value ? "T" : "F");
    }
    void word(std::string_view text) {
        if (text.empty())
            return unset();
        _is_json ? _json.word(next_name(), text) : next_cell().add(text);
    }
    void address(const Address &address, uint8_t ip_version) {
        _is_json ? _json.address(next_name(), address, ip_version)
                 : next_cell().add_address(address, ip_version);
    }
    void finish() { _is_json ? _json.end_record() : _line.add("\n"); }

  private:
    std::string_view next_name() { return columns[_column++].name; }
    Line &next_cell() {
        if (_column++ != 0)
            _line.add("\t");
        return _line;
    }

    Line &_line;
    JsonWriter _json;
    bool _is_json;
    size_t _column = 0;
};

/// Looks like Zeek's, but is the same in every run over the same packets.
std::array<char, 18> uid_of(const FlowKey &key, uint64_t flow_id) {
    constexpr std::string_view digits =
        "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const XXH128_hash_t hash = XXH3_128bits_withSeed(&key, sizeof key, flow_id);
    uint64_t halves[] = {hash.low64, hash.high64};
    std::array<char, 18> uid{'C'};
    for (size_t i = 1; i < uid.size(); ++i) {
        uid[i] = digits[halves[i % 2] % digits.size()];
        halves[i % 2] /= digits.size();
    }
    return uid;
}

std::string_view transport_of(const FlowKey &key) {
    if (key.protocol == protocol::tcp)
        return "tcp";
    if (key.protocol == protocol::udp)
        return "udp";
    return key.is_icmp() ? "icmp" : "unknown_transport";
}

} // namespace

void ConnLogWriter::handle(const Event &event, Control &control) {
    if (!event.flow)
        return;
    ConnSummary &summary = _summaries[event.slot];
    if (!event.filtered) {
        if (event.kind == EventKind::packet && event.hook == Hook::sender)
            summary.add_packet(*event.flow, *event.packet, event.time);
        else if (event.kind == EventKind::error && event.anomaly == Anomaly::gap)
            summary.add_gap(*event.flow, event.direction, event.chunk.gap);
        if (!_logged.meets({event.kind, event.hook}))
            return;
    }
    if (_syntax == Syntax::tsv && !std::exchange(_started, true))
        _log.add_header(header(event.time));
    write_record(*event.flow, event.slot, control);
}

std::string ConnLogWriter::header(std::optional<Time> opened) {
    std::string start = "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n"
                        "#unset_field\t-\n#path\tconn\n";
    if (opened)
        start += fmt::format("#open\t{:%F-%H-%M-%S}\n", fmt::gmtime(*opened / second));
    std::string names = "#fields";
    std::string types = "#types";
    for (const Column &column : columns) {
        names.append("\t").append(column.name);
        types.append("\t").append(column.type);
    }
    return fmt::format("{}{}\n{}\n", start, names, types);
}

void ConnLogWriter::write_record(const Flow &flow, uint32_t slot, const Control &control) {
    const ConnSummary &summary = _summaries[slot];
    constexpr Direction both[] = {to_server, to_client};
    Row row(_line, _syntax);
    row.seconds(flow.first_time);
    const auto uid = uid_of(flow.key, control.flow_id());
    row.word({uid.data(), uid.size()});
    for (const Direction direction : both) {
        row.address(flow.source(direction), flow.key.ip_version);
        row.count(flow.source_port(direction));
    }
    row.word(transport_of(flow.key));
    // Zeek names a tunnel of unknown content after the protocol that opened it.
    const std::string_view app_proto = control.app_proto();
    row.word(zeek_service(flow, app_proto == "failed" ? control.former_app_proto() : app_proto));

    // Zeek gives no sizes for a flow that took no time.
    const Time duration = summary.duration(flow);
    duration > 0 ? row.seconds(duration) : row.unset();
    for (const Direction direction : both)
        duration > 0 ? row.count(summary.payload_bytes(flow, direction)) : row.unset();

    row.word(summary.state(flow));
    for (const Direction direction : both)
        row.flag(is_local(flow.source(direction), flow.key.ip_version));
    row.count(summary.missed_bytes(flow));
    row.word(summary.history(flow));
    for (const Direction direction : both) {
        row.count(summary.packets(flow, direction));
        row.count(summary.ip_bytes(flow, direction));
    }
    row.unset(); // tunnel_parents
    row.finish();
    _log.add({"conn", control.flow_id(), _line.text()});
}

} // namespace weir::output
