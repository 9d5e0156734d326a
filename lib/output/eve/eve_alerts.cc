#include "output/eve/eve_alerts.hh"

#include <tuple>

#include "engine/event/evidence.hh"

namespace weir::output {
namespace {

auto parts(const Signature &signature) {
    return std::tie(signature.rev, signature.severity, signature.message, signature.category);
}

std::string members_of(const Signature &signature) {
    Line line;
    JsonWriter json(line);
    json.number("gid", signature.gid);
    json.number("signature_id", signature.id);
    json.number("rev", signature.rev);
    json.text("signature", signature.message);
    json.text("category", signature.category);
    json.number("severity", signature.severity);
    return std::string(line.text());
}

} // namespace

Signature signature_for(std::string_view event_name, Anomaly anomaly) {
    Signature signature;
    signature.message = event_name;
    if (anomaly != Anomaly::none)
        signature.message += fmt::format(": {}", name_of(anomaly));
    return signature;
}

EveAlertWriter::EveAlertWriter(Log &log, uint16_t seed, std::string_view event_name)
    : EveWriter(log), _seed(seed) {
    for (size_t i = 0; i < anomaly_count; ++i)
        _unsigned[i] = members_of(signature_for(event_name, static_cast<Anomaly>(i)));
}

void EveAlertWriter::handle(const Event &event, Control &control) {
    control.mark_alerted();
    begin(event, control, "alert", event.direction);
    if (event.flow)
        add_community_id(*event.flow, _seed);
    else if (event.signature && event.packet) // a rule about fragments
        add_hosts(*event.packet);
    json().open_object("alert");
    json().word("action", is_blocked(event, control) ? "blocked" : "allowed");
    json().members(event.signature ? fields_of(*event.signature)
                                   : _unsigned[static_cast<size_t>(event.anomaly)]);
    json().close_object();
    if (event.flow)
        json().word("direction", name_of(event.direction));
    if (event.signature && event.match_end != no_offset)
        json().number("stream_offset", event.match_end);
    finish();
}

// The cached text is compared with the signature each time, because a signature is only borrowed
// and two rules may share an ID.
const std::string &EveAlertWriter::fields_of(const Signature &signature) {
    Described &known = _described[uint64_t{signature.gid} << 32 | signature.id];
    if (known.fields.empty() || parts(known.signature) != parts(signature))
        known = {signature, members_of(signature)};
    return known.fields;
}

} // namespace weir::output
