// The EVE names are those of version 2 of Suricata's DNS format.
#include "proto/dns/fields.hh"

#include <fmt/format.h>

#include "proto/dns/record_data.hh"

namespace weir::proto {
namespace {

using DnsText = std::optional<std::string>;

/// A field that every message has.
template <typename Get>
FieldSpec dns_field(std::string_view name, std::string_view meaning, Get get) {
    return field<DnsDetail>(name, meaning, [get](const DnsDetail &dns) {
        return dns.flow ? std::nullopt : std::optional(std::invoke(get, dns.message));
    });
}

bool is_answer(const DnsDetail &dns) {
    return !dns.flow && dns.message.is_response();
}

FieldSpec answer_flag(std::string_view name, uint16_t bit, std::string_view meaning) {
    return field<DnsDetail>(name, meaning, [bit](const DnsDetail &dns) {
        return is_answer(dns) ? std::optional((dns.message.flags() & bit) != 0) : std::nullopt;
    });
}

FieldSpec answer_structure(std::string_view name, std::string_view meaning,
                           void (*write)(const DnsMessage &, FieldValue &)) {
    return structured_field<DnsDetail>(name, meaning,
                                       [write](const DnsDetail &dns, FieldValue &out) {
                                           if (is_answer(dns))
                                               write(dns.message, out);
                                       });
}

FieldSpec dns_count(std::string_view name, std::string_view meaning, uint64_t DnsSummary::*count) {
    const auto get = [count](const DnsDetail &dns) {
        return dns.flow ? std::optional(dns.flow->*count) : std::nullopt;
    };
    return field<DnsDetail>(name, meaning, get).not_logged().in_flow_record();
}

DnsText question_name(const DnsDetail &dns) {
    if (dns.flow)
        return dns.flow->type != 0 ? DnsText(dns.flow->name) : std::nullopt;
    return dns.question() ? DnsText(dns.message.name(*dns.question())) : std::nullopt;
}

DnsText question_type(const DnsDetail &dns) {
    if (dns.flow)
        return dns.flow->type != 0 ? DnsText(dns_type_name(dns.flow->type)) : std::nullopt;
    return dns.question() ? DnsText(dns_type_name(dns.question()->type)) : std::nullopt;
}

DnsText response_code(const DnsDetail &dns) {
    if (dns.flow)
        return dns.flow->responses != 0 ? DnsText(dns_rcode_name(dns.flow->rcode)) : std::nullopt;
    return is_answer(dns) ? DnsText(dns_rcode_name(dns.message.rcode())) : std::nullopt;
}

DnsText answer_flags(const DnsDetail &dns) {
    return is_answer(dns) ? DnsText(fmt::format("{:x}", dns.message.flags())) : std::nullopt;
}

std::optional<uint64_t> query_number(const DnsDetail &dns) {
    return dns.flow || is_answer(dns) ? std::nullopt : std::optional(dns.number);
}

void write_query_names(const DnsDetail &dns, FieldValue &out) {
    if (!dns.flow && !is_answer(dns))
        out.list([&] {
            for (const DnsRecord &question : dns.message.section(DnsMessage::questions))
                out.text(dns.message.name(question));
        });
}

std::optional<unsigned> opcode_of(const DnsDetail &dns) {
    return dns.flow ? std::nullopt : std::optional(dns.message.opcode());
}

std::vector<FieldSpec> dns_fields() {
    return {
        dns_count("queries", "The number of queries in the flow.", &DnsSummary::queries),
        dns_count("responses", "The number of responses in the flow.", &DnsSummary::responses),
        dns_field("version", "The version of the record's format, which is 2.",
                  [](const DnsMessage &) { return 2U; }),
        dns_field("type", "`query` or `answer`.",
                  [](const DnsMessage &dns) { return dns.is_response() ? "answer" : "query"; }),
        dns_field("id", "The ID that ties a response to its query.", &DnsMessage::id),
        field<DnsDetail>("flags", "All the flags of a response, in hexadecimal.", answer_flags),
        answer_flag("qr", 0x8000, "The message is a response."),
        answer_flag("aa", 0x0400, "The response is authoritative."),
        answer_flag("tc", 0x0200, "The response was truncated."),
        answer_flag("rd", 0x0100, "The response says that recursion was desired."),
        answer_flag("ra", 0x0080, "The response says that recursion is available."),
        answer_flag("z", 0x0040, "The response has the reserved bit set."),
        field<DnsDetail>("opcode", "The kind of query; 0 is a standard one.", opcode_of),
        structured_field<DnsDetail>("query_names", "The name in each question of a query.",
                                    write_query_names)
            .not_logged()
            .as_buffer({{"dns.query", "dns_query"}, {dns_event::query}}),
        field<DnsDetail>("rrname", "The name that is asked for.", question_name)
            .logged_if_empty()
            .in_flow_record(),
        field<DnsDetail>("rrtype", "The type that is asked for, such as `AAAA`.", question_type)
            .in_flow_record(),
        field<DnsDetail>("tx_id", "The number of a query among its flow's messages.", query_number),
        field<DnsDetail>("rcode", "The result, such as `NXDOMAIN`, with the upper bits from EDNS.",
                         response_code)
            .in_flow_record(),
        answer_structure("answers", "The records of the answer section.",
                         [](const DnsMessage &dns, FieldValue &out) {
                             write_section(dns, DnsMessage::answers, out);
                         }),
        answer_structure("grouped", "The data of the answers, by type.", write_grouped_answers),
        answer_structure("authorities", "The records of the authority section.",
                         [](const DnsMessage &dns, FieldValue &out) {
                             write_section(dns, DnsMessage::authorities, out);
                         }),
    };
}

} // namespace

const DnsRecord *DnsDetail::question() const {
    const DnsMessage::Records questions = message.section(DnsMessage::questions);
    return _logged_question ? _logged_question : questions.empty() ? nullptr : questions.begin();
}

// A query without a question is logged if it has other records, as when it only asks for a cookie.
void DnsDetail::for_each_record(const std::function<void(const Transaction &)> &write) const {
    if (message.is_response() || (!question() && !message.section(DnsMessage::additionals).empty()))
        return write(*this);
    for (const DnsRecord &each : message.section(DnsMessage::questions)) {
        _logged_question = &each;
        write(*this);
    }
    _logged_question = nullptr;
}

Schema dns_schema() {
    return {"dns",
            "DNS over UDP and TCP, on any port. Multicast DNS and LLMNR count as DNS.",
            {{"query", "A query is whole.", EventSpec::message, false, to_server},
             {"response", "A response is whole.", EventSpec::message, false, to_client}},
            dns_fields(),
            Schema::every_event,
            {number_test<DnsDetail>({{"dns.opcode"}}, "The opcode of a query or a response.", "!0",
                                    opcode_of)}};
}

} // namespace weir::proto
