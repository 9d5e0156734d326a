// The part of `DcerpcAssociation` that joins the fragments of one message.
#include "proto/dcerpc/association.hh"

namespace weir::proto {
namespace {

uint32_t event_of_role(Direction role) {
    return role == to_server ? dcerpc_event::request : dcerpc_event::response;
}

/// Returns false, and reports it once for a message, if `size` is beyond the limit.
bool fits_in_stub(size_t size, bool &is_cut, ParserContext &context) {
    if (size > DcerpcAssociation::longest_stub && !std::exchange(is_cut, true)) {
        ++context.budget().counters.oversized;
        context.report_uninspected(Anomaly::message_limit);
    }
    return !is_cut;
}

} // namespace

size_t DcerpcAssociation::OpenCall::footprint() const {
    constexpr size_t node_size = 96;
    return call.contexts.capacity() * sizeof(DcerpcContext) + fragments.body.capacity() +
           fragments.early_size + fragments.early.size() * node_size;
}

/// Datagrams may come in any order, and more than once.
void DcerpcAssociation::add_in_order(OpenCall &open, Direction role, const DcerpcPdu &pdu,
                                     Bytes wire, DcerpcCarrier &carrier) {
    Fragments &fragments = open.fragments;
    const std::optional<DcerpcMessage> &message = open.call.messages[role];
    if (!message || message->is_over)
        return;
    bool is_whole = false;
    if (!pdu.activity || pdu.type != message->type ||
        pdu.fragment_number == fragments.next_number) {
        add_fragment(open, role, pdu, carrier);
        is_whole = pdu.is_last;
    } else if (pdu.fragment_number > fragments.next_number &&
               fits_in_stub(fragments.early_size + wire.size, fragments.is_cut,
                            carrier.context()) &&
               fragments.early.try_emplace(pdu.fragment_number, wire.text()).second) {
        fragments.early_size += wire.size;
    }
    while (!is_whole && fragments.early.count(fragments.next_number) != 0)
        is_whole = add_early(open, role, carrier);
    if (is_whole) {
        fragments.early.clear();
        end_message(open, role, carrier);
    }
}

/// Adds the first of the datagrams that came early. Returns whether it ends the message.
bool DcerpcAssociation::add_early(OpenCall &open, Direction role, DcerpcCarrier &carrier) {
    Fragments &fragments = open.fragments;
    const std::string wire = std::move(fragments.early.begin()->second);
    fragments.early.erase(fragments.early.begin());
    fragments.early_size -= wire.size();
    const DcerpcPdu pdu = DcerpcPdu::parse_datagram(ascii::bytes_of(wire)).value_or(DcerpcPdu());
    add_fragment(open, role, pdu, carrier);
    return pdu.is_last;
}

// The joined body has what precedes the stub data in the first fragment, then all the stub data,
// and then what follows that in the last fragment.
void DcerpcAssociation::add_fragment(OpenCall &open, Direction role, const DcerpcPdu &pdu,
                                     DcerpcCarrier &carrier) {
    Fragments &fragments = open.fragments;
    std::optional<DcerpcMessage> &message = open.call.messages[role];
    if (!message)
        return;
    message->type = pdu.type; // a fault may break off a response
    message->has_first_fragment |= pdu.is_first;
    message->size += pdu.body.size;
    ++message->fragments;
    fragments.next_number = pdu.fragment_number + 1;
    if (pdu.body.empty() || !carrier.context().wanted(event_of_role(role)) ||
        !fits_in_stub(fragments.stub_size + pdu.stub.size, fragments.is_cut, carrier.context()))
        return;
    const size_t stub_at = pdu.stub.data - pdu.body.data;
    if (fragments.body.empty()) {
        fragments.stub_at = stub_at;
        fragments.body = pdu.body.text();
    } else {
        fragments.body.resize(fragments.stub_at + fragments.stub_size);
        fragments.body += pdu.body.after(stub_at).text();
    }
    fragments.stub_size += pdu.stub.size;
}

/// Raises the message with the fragments that it has, unless it is absent or over already.
void DcerpcAssociation::end_message(OpenCall &open, Direction role, DcerpcCarrier &carrier) {
    std::optional<DcerpcMessage> &message = open.call.messages[role];
    if (!message || std::exchange(message->is_over, true))
        return;
    while (!open.fragments.early.empty())
        add_early(open, role, carrier);
    Fragments fragments = std::exchange(open.fragments, {});
    ParserContext &context = carrier.context();
    if (!context.wanted(event_of_role(role)))
        return;
    DcerpcTransaction &transaction = carrier.make_transaction(open.call);
    transaction.message = message;
    transaction.body = context.arena().make<std::string>(std::move(fragments.body));
    transaction.stub = transaction.body.substr(fragments.stub_at, fragments.stub_size);
    context.raise(event_of_role(role), transaction);
}

} // namespace weir::proto
