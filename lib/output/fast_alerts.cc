#include "output/fast_alerts.hh"

#include <fmt/chrono.h>

#include "engine/event/evidence.hh"
#include "output/eve/eve_alerts.hh"
#include "packet/decode/flow_key.hh"

namespace weir::output {
namespace {

Signature anomaly_signature(std::string_view name, std::string_view remark) {
    Signature signature;
    signature.gid = 0;
    signature.message = fmt::format("anomaly: {}{}", name, remark);
    return signature;
}

} // namespace

void FastAlertWriter::handle(const Event &event, Control &control) {
    control.mark_alerted();
    if (event.signature) // without a flow, it is a rule about fragments
        _record.write(event, *event.signature, is_blocked(event, control), event.packet != nullptr);
    else
        _record.write(event, signature_for(_event_name, event.anomaly), control.dropping(), false);
}

void FastAnomalyWriter::write(const Event &error, const Control &control) {
    std::string remark;
    if (const Chunk &lost = error.chunk; error.anomaly == Anomaly::gap)
        remark = fmt::format(" (offset {}, length {})", lost.offset - lost.gap, lost.gap);
    _record.write(error, anomaly_signature(name_of(error.anomaly), remark), control.dropping(),
                  names_hosts(error));
}

void FastAnomalyWriter::write_verdict(const Event &event, const Control &,
                                      std::string_view element) {
    _record.write(event, anomaly_signature("verdict", fmt::format(" (by {})", element)), true,
                  false);
}

void FastAnomalyWriter::write_omitted(Anomaly anomaly, bool blocked, uint64_t count, Time time) {
    Event event;
    event.time = time;
    _record.write(event, anomaly_signature(name_of(anomaly), fmt::format(" ({} omitted)", count)),
                  blocked, false);
}

void FastRecord::write(const Event &event, const Signature &signature, bool dropped,
                       bool has_hosts) {
    const std::tm time = fmt::gmtime(event.time / second);
    _line.clear();
    _line.format(FMT_COMPILE("{:02}/{:02}-{:02}:{:02}:{:02}.{:06} "), time.tm_mon + 1, time.tm_mday,
                 time.tm_hour, time.tm_min, time.tm_sec, event.time % second / microsecond);
    if (dropped)
        _line.add(" [Drop]");
    add_signature(signature);
    if (const Flow *flow = event.flow)
        add_ends(flow->key, flow->client ^ event.direction, flow->key.has_ports());
    else if (has_hosts)
        add_ends(event.packet->key, event.packet->sender, knows_ports(event.packet->key));
    _line.add("\n");
    _log.add({"alert", 0, _line.text()});
}

void FastRecord::add_signature(const Signature &signature) {
    _line.format(FMT_COMPILE(" [**] [{}:{}:{}] "), signature.gid, signature.id, signature.rev);
    add_text(signature.message);
    _line.add(" [**] ");
    if (!signature.category.empty()) {
        _line.add("[Classification: ");
        add_text(signature.category);
        _line.add("] ");
    }
    _line.format(FMT_COMPILE("[Priority: {}]"), signature.severity);
}

void FastRecord::add_text(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    _line.add(text);
}

void FastRecord::add_ends(const FlowKey &key, unsigned sender, bool has_ports) {
    if (const std::string_view name = protocol_name(key.protocol); !name.empty())
        _line.add(" {", key.protocol == protocol::icmp6 ? "IPV6-ICMP" : name, "} ");
    else
        _line.format(FMT_COMPILE(" {{PROTO:{:03}}} "), key.protocol);
    for (const unsigned end : {sender, sender ^ 1}) {
        _line.add(end == sender ? "" : " -> ");
        _line.add_address(key.address[end], key.ip_version);
        if (has_ports)
            _line.format(FMT_COMPILE(":{}"), key.port[end]);
    }
}

} // namespace weir::output
