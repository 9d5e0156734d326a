#include "output/eve/eve_anomalies.hh"

namespace weir::output {
namespace {

/// Suricata's three types of anomaly, which follow the order of `Anomaly`.
std::string_view type_of(Anomaly anomaly) {
    if (anomaly < Anomaly::flow_evicted)
        return "decode";
    return anomaly < Anomaly::bad_message ? "stream" : "applayer";
}

} // namespace

void EveAnomalyWriter::write(const Event &error, const Control &control) {
    begin(error, control, "anomaly", error.direction);
    if (!error.flow && names_hosts(error))
        add_hosts(*error.packet);
    open_anomaly(error.anomaly, control.dropping());
    if (error.flow && error.flow->labelled && type_of(error.anomaly) == "applayer")
        json().word("app_proto", control.app_proto());
    if (const Chunk &lost = error.chunk; error.anomaly == Anomaly::gap) {
        json().number("offset", lost.offset - lost.gap);
        json().number("length", lost.gap);
    }
    json().close_object();
    if (error.flow)
        json().word("direction", name_of(error.direction));
    finish();
}

void EveAnomalyWriter::write_verdict(const Event &event, const Control &control,
                                     std::string_view element) {
    begin(event, control, "anomaly", event.direction);
    json().open_object("anomaly");
    json().word("type", "policy");
    json().word("event", "verdict");
    json().word("action", "blocked");
    json().text("element", element);
    if (event.signature)
        json().number("signature_id", event.signature->id);
    json().close_object();
    if (event.flow)
        json().word("direction", name_of(event.direction));
    finish();
}

void EveAnomalyWriter::write_omitted(Anomaly anomaly, bool blocked, uint64_t count, Time time) {
    begin(time, "anomaly");
    open_anomaly(anomaly, blocked);
    json().number("omitted", count);
    json().close_object();
    finish();
}

void EveAnomalyWriter::open_anomaly(Anomaly anomaly, bool blocked) {
    json().open_object("anomaly");
    json().word("type", type_of(anomaly));
    json().word("event", name_of(anomaly));
    json().word("action", blocked ? "blocked" : "allowed");
}

} // namespace weir::output
