#include "proto/dns/filter.hh"

#include "base/ascii.hh"

namespace weir::proto {

void DnsDetail::describe(Fields &fields) const {
    if (const auto questions = message.section(DnsMessage::questions); !questions.empty()) {
        fields.text("rrname", message.name(*questions.begin()));
        fields.text("rrtype", dns_type_name(questions.begin()->type));
    }
    if (message.is_response())
        fields.text("rcode", dns_rcode_name(message.rcode()));
}

std::vector<std::string> DnsFilter::fields() {
    return {"queries", "responses", "rrname", "rrtype", "rcode"};
}

void DnsFilter::handle(const Event &event, Control &control) {
    const uint8_t transport = event.flow->key.protocol;
    if (transport != protocol::udp && !(transport == protocol::tcp && _reads_tcp))
        return control.unsubscribe(control.self());
    if (transport == protocol::tcp && event.kind != EventKind::data)
        return;

    DnsFlow &flow = enter(event, control);
    _details.recall();
    const bool was_recognised = flow.recognised();
    constexpr uint16_t dns_port = 53;
    if (event.flow->key.port[0] == dns_port || event.flow->key.port[1] == dns_port)
        flow.note_usual_port();
    if (transport == protocol::tcp)
        parser().feed(flow, event.direction, event.chunk, *this);
    else
        parser().datagram(flow, event.packet->payload, *this,
                          event.packet->payload.size == event.packet->payload_length);
    leave(flow.recognised() && !was_recognised ? "dns" : "", flow.foreign());
}

void DnsFilter::describe(uint32_t slot, Fields &fields) const {
    const DnsSummary *known = find_summary(slot);
    if (!known)
        return;
    fields.number("queries", known->queries);
    fields.number("responses", known->responses);
    if (known->type != 0) {
        fields.text("rrname", known->name);
        fields.text("rrtype", dns_type_name(known->type));
    }
    if (known->responses > 0)
        fields.text("rcode", dns_rcode_name(known->rcode));
}

void DnsFilter::on_message(const DnsMessage &message) {
    DnsSummary &known = summary();
    const uint64_t number = known.queries + known.responses;
    ++(message.is_response() ? known.responses : known.queries);
    if (message.is_response())
        known.rcode = message.rcode();
    if (const auto questions = message.section(DnsMessage::questions); !questions.empty()) {
        size_t at = questions.begin()->name_at;
        known.name.clear();
        message.read_name(at, &known.name);
        known.type = questions.begin()->type;
    }

    if (const Branch branch = message.is_response() ? response : query; wanted(branch)) {
        DnsDetail &detail = _details.next();
        detail.source = this;
        detail.message = message;
        detail.message.move_to(ascii::bytes_of(detail.wire.assign(message.wire().text())));
        detail.number = number;
        raise(branch, detail);
    }
}

} // namespace weir::proto
