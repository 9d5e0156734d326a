#include "output/eve/eve_alerts.hh"

#include <tuple>

#include <openssl/evp.h>

#include "engine/event/evidence.hh"
#include "output/eve/eve_transactions.hh"
#include "packet/decode/flow_key.hh"

namespace weir::output {
namespace {

auto parts(const Signature &signature) {
    return std::tie(signature.rev, signature.severity, signature.message, signature.category,
                    signature.metadata);
}

/// Each key has the list of its values.
void add_metadata(JsonWriter json, const Signature &signature) {
    const auto &pairs = signature.metadata;
    if (pairs.empty())
        return;
    json.open_object("metadata");
    for (auto first = pairs.begin(); first != pairs.end(); ++first) {
        const auto has_this_key = [&](const auto &pair) { return pair.first == first->first; };
        if (std::any_of(pairs.begin(), first, has_this_key))
            continue;
        json.key(first->first);
        json.open_array({});
        for (auto pair = first; pair != pairs.end(); ++pair)
            if (has_this_key(*pair))
                json.text({}, pair->second);
        json.close_array();
    }
    json.close_object();
}

/// The transaction in which a rule matched, or else the one whose own event is the alert.
const Transaction *transaction_of(const Event &alert) {
    const auto *evidence = alert.detail_as<Evidence>();
    return evidence ? evidence->transaction : alert.detail_as<Transaction>();
}

/// Whether the alert is in no flow but has a packet with addresses, as for a rule about fragments.
bool has_only_packet(const Event &alert) {
    return !alert.flow && alert.signature && alert.packet;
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
    add_metadata(json, signature);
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

EveAlertWriter::EveAlertWriter(Log &log, const AlertSettings &settings, std::string_view event_name)
    : EveWriter(log, settings.seed), _settings(settings) {
    for (size_t i = 0; i < anomaly_count; ++i)
        _unsigned[i] = members_of(signature_for(event_name, static_cast<Anomaly>(i)));
}

void EveAlertWriter::handle(const Event &event, Control &control) {
    ++_alerts;
    control.mark_alerted();
    begin(event, control, "alert", event.direction);
    if (has_only_packet(event))
        add_hosts(*event.packet);
    add_packet_source(event);
    add_alert(event, control);
    if (event.packet && (event.flow || has_only_packet(event)))
        add_tunnel(*event.packet);
    if (const Transaction *transaction = transaction_of(event))
        add_transaction(*transaction);
    if (event.flow) {
        add_flow(*event.flow);
        json().word("direction", name_of(event.direction));
    }
    if (event.signature && event.match_end != no_offset)
        json().number("stream_offset", event.match_end);
    if (_settings.has_payload)
        add_payload(event);
    if (const Subscriber *capture = control.peer(_settings.capture); capture && event.flow)
        add_description(*capture, event.slot);
    finish();
}

void EveAlertWriter::add_alert(const Event &event, const Control &control) {
    json().open_object("alert");
    json().word("action", is_blocked(event, control) ? "blocked" : "allowed");
    json().members(event.signature ? fields_of(*event.signature)
                                   : _unsigned[static_cast<size_t>(event.anomaly)]);
    if (event.signature && event.signature->target != Signature::Target::unknown &&
        (event.flow || event.packet)) {
        const FlowKey &key = event.flow ? event.flow->key : event.packet->key;
        const uint8_t sender =
            event.flow ? event.flow->client ^ event.direction : event.packet->sender;
        const uint8_t target = sender ^ (event.signature->target == Signature::Target::destination);
        add_end("source", key, target ^ 1);
        add_end("target", key, target);
    }
    json().close_object();
}

void EveAlertWriter::add_end(std::string_view name, const FlowKey &key, uint8_t end) {
    json().open_object(name);
    json().address("ip", key.address[end], key.ip_version);
    if (knows_ports(key))
        json().number("port", key.port[end]);
    json().close_object();
}

void EveAlertWriter::add_tunnel(const Packet &packet) {
    const Packet *outermost = packet.outer;
    if (!outermost)
        return;
    while (outermost->outer)
        outermost = outermost->outer;
    json().open_object("tunnel");
    add_tuple(outermost->key, outermost->sender);
    json().number("depth", packet.tunnels);
    json().close_object();
}

void EveAlertWriter::add_transaction(const Transaction &transaction) {
    const Transaction *numbered = &transaction;
    while (!numbered->tx_id && numbered->carrier)
        numbered = numbered->carrier;
    if (const std::optional<uint64_t> id = numbered->id_in_alert())
        json().number("tx_id", *id);
    add_alert_objects(json(), transaction, _settings.passwords);
}

void EveAlertWriter::add_flow(const Flow &flow) {
    json().open_object("flow");
    add_flow_counts(flow);
    json().address("src_ip", flow.source(to_server), flow.key.ip_version);
    json().address("dest_ip", flow.destination(to_server), flow.key.ip_version);
    if (flow.key.has_ports()) {
        json().number("src_port", flow.source_port(to_server));
        json().number("dest_port", flow.destination_port(to_server));
    }
    json().close_object();
}

// A filter that gives no payload with its evidence gets the bytes of the event that it raised.
void EveAlertWriter::add_payload(const Event &event) {
    Bytes payload = event.chunk.bytes;
    bool is_of_stream = event.kind == EventKind::data;
    if (const auto *evidence = event.detail_as<Evidence>();
        evidence && !evidence->payload.empty()) {
        payload = evidence->payload;
        is_of_stream = evidence->is_of_stream;
    } else if (payload.empty() && event.packet && (event.flow || has_only_packet(event))) {
        payload = event.packet->payload;
        is_of_stream = false;
    } else if (event.signature && event.match_end != no_offset &&
               event.match_end > event.chunk.offset + Evidence::max_payload / 2) {
        const uint64_t start = event.match_end - event.chunk.offset - Evidence::max_payload / 2;
        payload = payload.after(start < payload.size ? start : 0);
    }
    payload = payload.first(Evidence::max_payload);

    _scratch.resize((payload.size + 2) / 3 * 4 + 1);
    const size_t size =
        EVP_EncodeBlock(reinterpret_cast<uint8_t *>(_scratch.data()), payload.data, payload.size);
    json().word("payload", {_scratch.data(), size});
    _scratch = payload.text();
    for (char &byte : _scratch)
        if ((byte < ' ' || byte > '~') && byte != '\r' && byte != '\n')
            byte = '.';
    json().text("payload_printable", _scratch);
    json().number("stream", is_of_stream);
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
