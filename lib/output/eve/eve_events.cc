#include "output/eve/eve_events.hh"

#include "engine/layers/layer_detail.hh"

namespace weir::output {

EveEventWriter::EveEventWriter(Log &log, std::string_view event_name, bool names_dispatcher)
    : EveWriter(log) {
    for (size_t kind = 0; kind < event_kind_count; ++kind) {
        std::string name(event_name);
        if (names_dispatcher)
            name.append(".").append(name_of(static_cast<EventKind>(kind)));
        Line line;
        JsonWriter(line).text("event", name);
        _name_fields[kind] = line.text();
    }
}

void EveEventWriter::handle(const Event &event, Control &control) {
    const bool directed =
        event.flow && event.kind != EventKind::timer && event.kind != EventKind::end;
    begin(event, control, name_of(event.kind), directed ? event.direction : to_server);
    json().members(_name_fields[static_cast<size_t>(event.kind)]);
    if (directed)
        json().word("direction", name_of(event.direction));
    add_details(event);
    if (event.detail)
        add_layer(event);
    if (event.signature) {
        json().number("signature_id", event.signature->id);
        json().number("stream_offset", event.match_end);
    }
    finish();
}

void EveEventWriter::add_details(const Event &event) {
    const Chunk &chunk = event.chunk;
    switch (event.kind) {
    case EventKind::packet:
        json().word("hook", name_of(event.hook));
        json().number("length", event.packet->payload_length);
        break;
    case EventKind::datagram:
        json().number("length", event.packet->payload_length);
        break;
    case EventKind::orphan:
        json().word("anomaly", name_of(event.anomaly));
        json().number("length", event.packet->frame.wire_length);
        break;
    case EventKind::state:
        json().word("hook", name_of(event.hook));
        add_states(*event.flow);
        break;
    case EventKind::rexmit:
    case EventKind::data:
        json().number("offset", chunk.offset);
        json().number("length", chunk.bytes.size);
        if (event.kind == EventKind::data)
            json().number("gap", chunk.gap);
        break;
    case EventKind::error:
        json().word("anomaly", name_of(event.anomaly));
        if (event.anomaly != Anomaly::gap)
            break;
        [[fallthrough]];
    case EventKind::close:
        json().number("offset", chunk.offset);
        json().number("gap", chunk.gap);
        break;
    case EventKind::end:
        json().word("reason", name_of(event.reason));
        [[fallthrough]];
    case EventKind::start:
    case EventKind::timer:
        add_states(*event.flow);
        break;
    case EventKind::layer:
        break;
    }
}

void EveEventWriter::add_layer(const Event &event) {
    const auto *detail = event.detail_as<layers::LayerDetail>();
    if (!detail)
        return;
    json().text("layer", detail->layer->name);
    if (!detail->event)
        return;
    json().text("name", detail->event->name);
    add_fields("fields", [&](Fields &fields) { detail->describe(fields); });
}

void EveEventWriter::add_states(const Flow &flow) {
    if (!flow.tracked)
        return;
    json().word("client_state", name_of(flow.tcp[to_server].state));
    json().word("server_state", name_of(flow.tcp[to_client].state));
}

} // namespace weir::output
