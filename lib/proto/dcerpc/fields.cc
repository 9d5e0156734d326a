#include "proto/dcerpc/fields.hh"

#include <fmt/core.h>

#include "base/code_names.hh"

namespace weir::proto {
namespace {

constexpr CodeName pdu_types[] = {
    {0, "REQUEST"},  {2, "RESPONSE"},       {3, "FAULT"},
    {6, "REJECT"},   {11, "BIND"},          {12, "BINDACK"},
    {13, "BINDNAK"}, {14, "ALTER_CONTEXT"}, {15, "ALTER_CONTEXT_RESP"},
    {16, "AUTH3"}};

/// A field that `get(const DcerpcCall &)` computes, if the transaction has a call.
template <typename Get>
FieldSpec call_field(std::string_view name, std::string_view meaning, Get get) {
    return field<DcerpcTransaction>(name, meaning, [get](const DcerpcTransaction &rpc) {
        return rpc.call ? std::optional(std::invoke(get, *rpc.call)) : std::nullopt;
    });
}

FieldSpec type_field(std::string_view name, std::string_view meaning, Direction role) {
    return call_field(name, meaning, [role](const DcerpcCall &call) -> std::string {
        if (const std::optional<DcerpcMessage> &message = call.messages[role])
            return code_name("", pdu_types, message->type);
        return role == to_server ? "REQUEST_LOST" : "UNREPLIED";
    });
}

/// A count of the request or the response, which binds and faults do not have.
template <typename Count>
FieldSpec count_field(std::string_view name, std::string_view meaning, Direction role,
                      Count DcerpcMessage::*count) {
    return call_field(name, meaning, [role, count](const DcerpcCall &call) {
        const std::optional<DcerpcMessage> &message = call.messages[role];
        return message && message->type <= dcerpc_type::response ? std::optional(*message.*count)
                                                                 : std::nullopt;
    });
}

FieldSpec stub_field(std::string_view name, std::string_view meaning,
                     std::string_view DcerpcTransaction::*bytes) {
    const auto get = [bytes](const DcerpcTransaction &rpc) {
        return (rpc.*bytes).empty() ? std::nullopt : std::optional(rpc.*bytes);
    };
    return field<DcerpcTransaction>(name, meaning, get).not_logged();
}

void write_context(const DcerpcContext &context, DcerpcRecord record, FieldValue &out) {
    const DcerpcInterface &interface = context.interface;
    out.object([&] {
        out.member("uuid").text(uuid_text(interface.uuid));
        out.member("version").text(fmt::format("{}.{}", interface.major, interface.minor));
        if (context.result)
            out.member("ack_result").number(*context.result);
        if (context.result && record == DcerpcRecord::smb)
            out.member("ack_reason").number(context.reason);
    });
}

FieldSpec interfaces_field(DcerpcRecord record) {
    const auto write = [record](const DcerpcTransaction &rpc, FieldValue &out) {
        if (!rpc.call)
            return;
        const DcerpcCall &call = *rpc.call;
        if (!call.interface && call.contexts.empty())
            return;
        out.list([&] {
            if (call.interface)
                write_context({0, *call.interface, {}}, record, out);
            for (const DcerpcContext &context : call.contexts)
                write_context(context, record, out);
        });
    };
    return structured_field<DcerpcTransaction>(
        "interfaces",
        "The interface of a call, or those that a bind proposes. Each has `uuid` and `version`, "
        "and `ack_result` once the server has answered.",
        write);
}

std::vector<FieldSpec> datagram_fields() {
    return {
        call_field("activityuuid", "Over UDP, the UUID of the client's activity.",
                   [](const DcerpcCall &call) {
                       return call.activity ? uuid_text(*call.activity) : std::string();
                   }),
        call_field("seqnum", "Over UDP, the number of the call in its activity.",
                   [](const DcerpcCall &call) {
                       return call.activity ? std::optional(call.id) : std::nullopt;
                   }),
        call_field("rpc_version", "`4.0` over UDP, and otherwise `5.0` or `5.1`.",
                   [](const DcerpcCall &call) {
                       return fmt::format("{}.{}", call.activity ? 4 : 5, call.minor_version);
                   }),
    };
}

} // namespace

std::vector<FieldSpec> dcerpc_fields(DcerpcRecord record) {
    const bool is_own = record == DcerpcRecord::own;
    constexpr EventNumbers messages = {dcerpc_event::request, dcerpc_event::response};
    return {
        type_field(is_own ? "request" : "rpc_request",
                   "The type of the client's PDU, such as `BIND`, or `REQUEST_LOST`.", to_server)
            .logged_as(is_own ? "request" : "dcerpc.request"),
        call_field("opnum", "The number of the operation that is called.", &DcerpcCall::opnum)
            .logged_as(is_own ? "req.opnum" : "dcerpc.opnum"),
        count_field("request_fragments", "The number of the request's fragments.", to_server,
                    &DcerpcMessage::fragments)
            .logged_as(is_own ? "req.frag_cnt" : "dcerpc.req.frag_cnt"),
        count_field("request_size", "The bytes that follow the headers of those fragments.",
                    to_server, &DcerpcMessage::size)
            .logged_as(is_own ? "req.stub_data_size" : "dcerpc.req.stub_data_size"),
        interfaces_field(record).logged_as(is_own ? "interfaces" : "dcerpc.interfaces"),
        call_field("interface", "The UUID of the interface that is called.",
                   [](const DcerpcCall &call) {
                       return call.interface ? std::optional(uuid_text(call.interface->uuid))
                                             : std::nullopt;
                   })
            .not_logged(),
        type_field(is_own ? "response" : "rpc_response",
                   "The type of the server's PDU, such as `FAULT`, or `UNREPLIED`.", to_client)
            .logged_as(is_own ? "response" : "dcerpc.response"),
        count_field("response_fragments", "The number of the response's fragments.", to_client,
                    &DcerpcMessage::fragments)
            .logged_as(is_own ? "res.frag_cnt" : "dcerpc.res.frag_cnt"),
        count_field("response_size", "The bytes that follow the headers of those fragments.",
                    to_client, &DcerpcMessage::size)
            .logged_as(is_own ? "res.stub_data_size" : "dcerpc.res.stub_data_size"),
        call_field("call_id", "On a connection or a pipe, the number that pairs the two.",
                   [](const DcerpcCall &call) {
                       return call.activity ? std::nullopt : std::optional(call.id);
                   })
            .logged_as(is_own ? "call_id" : "dcerpc.call_id"),
        stub_field("stub_data", "The arguments or results of a call, from all of its fragments.",
                   &DcerpcTransaction::stub)
            .as_buffer({{"dce_stub_data"}, messages, {Dialect::snort2, Dialect::snort3}}),
        stub_field("stub_body",
                   "The stub data, with the object's UUID before it and the authentication "
                   "trailer after it, if the call has those. In a response over TCP, it also has "
                   "the last 8 bytes of the header.",
                   &DcerpcTransaction::body)
            .as_buffer({{"dcerpc.stub_data", "dce_stub_data"}, messages}),
        field<DcerpcTransaction>(
            "little_endian", "The byte order of the integers in the stub data.",
            [](const DcerpcTransaction &rpc) {
                return rpc.message ? std::optional(rpc.message->is_little_endian) : std::nullopt;
            })
            .not_logged(),
    };
}

const Schema &dcerpc_schema() {
    static const Schema schema = [] {
        Schema made{
            "dcerpc",
            "Remote procedure calls over TCP and UDP. Those over pipes belong to `smb`.",
            {{"request", "A request or a bind is whole.", EventSpec::message, true, to_server},
             {"response", "The answer to one is whole.", EventSpec::message, true, to_client},
             {"transaction", "A call is over, with or without its response."}},
            dcerpc_fields(DcerpcRecord::own),
            dcerpc_event::transaction,
            dcerpc_tests()};
        for (FieldSpec &field : datagram_fields())
            made.fields.push_back(std::move(field));
        return made;
    }();
    return schema;
}

} // namespace weir::proto
