#include "proto/dcerpc/association.hh"

namespace weir::proto {
namespace {

bool is_from_client(const DcerpcPdu &pdu) {
    return pdu.type == dcerpc_type::request || pdu.type == dcerpc_type::auth3 ||
           pdu.proposes_contexts();
}

bool is_from_server(const DcerpcPdu &pdu) {
    return pdu.type == dcerpc_type::response || pdu.type == dcerpc_type::fault ||
           pdu.type == dcerpc_type::reject || pdu.answers_proposal();
}

/// Both sides of a SOCKS 5 handshake read as a header with an unusual data representation. So only a
/// bind may have one, if it is to show the protocol. No call can succeed before a bind.
bool shows_dcerpc(const DcerpcPdu &pdu, Bytes wire) {
    return DcerpcPdu::has_usual_representation(wire) || pdu.proposes_contexts();
}

void report_bad_pdu(DcerpcCarrier &carrier) {
    ++carrier.context().budget().counters.malformed;
    carrier.context().report_uninspected(Anomaly::bad_message);
}

} // namespace

bool DcerpcAssociation::read_stream(Direction direction, Bytes bytes, DcerpcCarrier &carrier) {
    using Found = RecordReader::Found;
    RecordReader &reader = _readers[direction];
    std::string_view input = bytes.text();
    for (Found found = Found::header; found != Found::nothing;) {
        const bool was_searching = reader.is_searching();
        found = reader.read(input, DcerpcPdu::header_size, DcerpcPdu::size_of);
        bool is_malformed = found == Found::malformed;
        if (found == Found::header) {
            carrier.context().budget().counters.resumed += was_searching && _is_recognised;
            _is_recognised |= DcerpcPdu::size_of(reader.bytes(), true).has_value();
        } else if (found == Found::record) {
            std::optional<DcerpcPdu> pdu = DcerpcPdu::parse(reader.bytes());
            if (pdu && pdu->type == dcerpc_type::response && carrier.has_long_response_body())
                pdu->body = reader.bytes().after(DcerpcPdu::header_size);
            if (pdu && (_is_recognised || shows_dcerpc(*pdu, reader.bytes())))
                read_pdu(direction, *pdu, reader.bytes(), carrier);
            is_malformed = !pdu;
            reader.drop();
        }
        if (is_malformed && !_is_recognised) {
            reader = {};
            return false;
        }
        if (is_malformed)
            report_bad_pdu(carrier);
    }
    reader.keep();
    return true;
}

void DcerpcAssociation::skip(Direction direction, uint64_t gap) {
    _readers[direction].skip(gap);
    _has_gap = true;
}

bool DcerpcAssociation::read_datagram(Direction direction, Bytes wire, DcerpcCarrier &carrier) {
    const std::optional<DcerpcPdu> pdu = DcerpcPdu::parse_datagram(wire);
    if (pdu)
        read_pdu(direction, *pdu, wire, carrier);
    return pdu.has_value();
}

void DcerpcAssociation::flush(DcerpcCarrier &carrier) {
    while (const Calls::Id id = _calls.oldest())
        end_call(id, carrier);
}

const DcerpcCall *DcerpcAssociation::current_call() const {
    if (const Calls::Id id = _calls.newest())
        return &_calls[id].call;
    return _latest ? &*_latest : nullptr;
}

size_t DcerpcAssociation::footprint() const {
    constexpr size_t binding_size = 80;
    return _readers[0].footprint() + _readers[1].footprint() + _calls.footprint() +
           _bindings.size() * binding_size +
           (_latest ? _latest->contexts.capacity() * sizeof(DcerpcContext) : 0);
}

void DcerpcAssociation::read_pdu(Direction direction, const DcerpcPdu &pdu, Bytes wire,
                                 DcerpcCarrier &carrier) {
    _is_recognised = true;
    ++carrier.context().budget().counters.messages;
    const bool is_request = is_from_client(pdu);
    if (!is_request && !is_from_server(pdu)) // pings, acknowledgments and cancels are not calls
        return;
    const Direction role = is_request ? to_server : to_client;
    const Key key{is_request ? direction : opposite(direction), pdu.call_id,
                  pdu.activity.value_or(Uuid())};
    const Calls::Id id =
        is_request ? find_request(key, pdu, carrier) : find_response(key, pdu, carrier);
    OpenCall &open = _calls[id];
    if (!is_request)
        end_message(open, to_server, carrier);
    if (pdu.answers_proposal())
        apply_results(open.call, pdu);

    std::optional<DcerpcMessage> &message = open.call.messages[role];
    if (!message)
        message = {pdu.type, pdu.is_little_endian, false};
    add_in_order(open, role, pdu, wire, carrier);
    if (message->is_over && (!is_request || pdu.is_one_way))
        return end_call(id, carrier);
    _calls.weigh(id);
    if (_calls.size() > most_calls) {
        end_call(_calls.oldest(), carrier);
        _has_dropped_call = true;
    }
}

/// Finds the call that a fragment continues, or begins one.
DcerpcAssociation::Calls::Id DcerpcAssociation::find_request(const Key &key, const DcerpcPdu &pdu,
                                                             DcerpcCarrier &carrier) {
    const Calls::Id id = _calls.newest(key);
    if (id == 0)
        return begin_call(key, pdu, carrier);
    const DcerpcCall &call = _calls[id].call;
    const std::optional<DcerpcMessage> &request = call.messages[to_server];
    const bool is_open = request && !request->is_over && request->type == pdu.type;
    const bool is_fragment = !pdu.is_first || !pdu.is_last;
    if (pdu.activity ? request && is_fragment && (is_open || !pdu.is_first)
                     : is_open && !pdu.is_first) {
        // Some servers believe the first fragment, and others the last.
        if (call.opnum != pdu.opnum || call.context_id != pdu.context_id)
            report_bad_pdu(carrier);
        return id;
    }
    // Some clients give every call the same number, so one lost response must not shift all pairs.
    if (is_open || _has_gap || pdu.activity)
        end_call(id, carrier);
    return begin_call(key, pdu, carrier);
}

/// Finds the call that a PDU answers, or begins one whose request was lost.
DcerpcAssociation::Calls::Id DcerpcAssociation::find_response(const Key &key, const DcerpcPdu &pdu,
                                                              DcerpcCarrier &carrier) {
    while (const Calls::Id id = _calls.oldest(key)) {
        const auto &[request, response] = _calls[id].call.messages;
        const bool is_call = !request || request->type == dcerpc_type::request;
        const bool restarts =
            response && pdu.type == dcerpc_type::response && pdu.is_first && !pdu.activity;
        if (!restarts && (pdu.type == dcerpc_type::fault || is_call != pdu.answers_proposal()))
            return id;
        end_call(id, carrier);
    }
    if (std::exchange(_has_dropped_call, false)) {
        ++carrier.context().budget().counters.pipeline_limited;
        carrier.context().report_uninspected(Anomaly::message_limit);
    }
    return begin_call(key, pdu, carrier);
}

DcerpcAssociation::Calls::Id DcerpcAssociation::begin_call(const Key &key, const DcerpcPdu &pdu,
                                                           DcerpcCarrier &carrier) {
    OpenCall open;
    DcerpcCall &call = open.call;
    call.client = std::get<Direction>(key);
    call.id = pdu.call_id;
    call.minor_version = pdu.minor_version;
    call.activity = pdu.activity;
    call.interface = pdu.interface;
    call.context_id = pdu.context_id;
    if (pdu.type == dcerpc_type::request)
        call.opnum = pdu.opnum;
    if (pdu.type == dcerpc_type::request || pdu.type == dcerpc_type::response) {
        if (const auto bound = _bindings.find(pdu.context_id); bound != _bindings.end())
            call.interface = bound->second.interface;
    } else if (pdu.proposes_contexts()) {
        call.contexts = pdu.contexts;
        // A client need not wait for the answer, so a context counts until it is refused.
        for (const DcerpcContext &context : call.contexts)
            if (Binding &binding = _bindings[context.id]; !binding.is_accepted)
                binding.interface = context.interface;
    }
    carrier.begin_call(call);
    return _calls.add(key, std::move(open));
}

void DcerpcAssociation::apply_results(DcerpcCall &call, const DcerpcPdu &answer) {
    for (size_t place = 0; place < call.contexts.size(); ++place) {
        DcerpcContext &context = call.contexts[place];
        if (place < answer.contexts.size()) {
            context.result = answer.contexts[place].result;
            context.reason = answer.contexts[place].reason;
        }
        const auto known = _bindings.find(context.id);
        if (context.result == DcerpcContext::accepted)
            _bindings[context.id] = {context.interface, true};
        else if (known != _bindings.end() && !known->second.is_accepted &&
                 known->second.interface.uuid == context.interface.uuid)
            _bindings.erase(known);
    }
}

void DcerpcAssociation::end_call(Calls::Id id, DcerpcCarrier &carrier) {
    OpenCall open = _calls.take(id);
    end_message(open, to_server, carrier);
    end_message(open, to_client, carrier);
    if (carrier.context().wanted(dcerpc_event::transaction))
        carrier.context().raise(dcerpc_event::transaction, carrier.make_transaction(open.call));
    _latest = std::move(open.call);
}

} // namespace weir::proto
