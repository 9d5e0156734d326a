#include "output/fast_alerts.hh"

#include <fmt/chrono.h>

#include "output/eve_alerts.hh"

namespace weir {

void FastAlertWriter::handle(const Event &event, Control &control) {
    control.mark_alerted();
    const std::tm time = fmt::gmtime(event.time / second);
    _line.clear();
    _line.format(FMT_COMPILE("{:02}/{:02}-{:02}:{:02}:{:02}.{:06} "), time.tm_mon + 1, time.tm_mday,
                 time.tm_hour, time.tm_min, time.tm_sec, event.time % second / microsecond);
    if (control.dropping())
        _line.add(" [Drop]");
    if (event.signature)
        add_signature(*event.signature);
    else
        add_signature(signature_for(_event_name, event.anomaly));
    if (const Flow *flow = event.flow)
        add_ends(flow->key, flow->client ^ event.direction, flow->key.has_ports());
    else if (event.signature && event.packet) // a rule about fragments
        add_ends(event.packet->key, event.packet->sender, false);
    _line.add("\n");
    _log.add_record(_line.text());
}

void FastAlertWriter::add_signature(const Signature &signature) {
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

void FastAlertWriter::add_text(std::string text) {
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    _line.add(text);
}

void FastAlertWriter::add_ends(const FlowKey &key, unsigned sender, bool has_ports) {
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

} // namespace weir
