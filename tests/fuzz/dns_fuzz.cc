// DNS conversations, and the JSON of single messages.
// Instruments: lib/proto/dns/*.cc lib/output/eve/eve_transactions.cc
#include <rapidjson/reader.h>

#include "../unit/dns_transcript.hh"
#include "output/eve/eve_transactions.hh"
#include "proto/dns/fields.hh"
#include "turns.hh"
#include "weir/protocol.hh"

namespace weir::fuzz {
namespace {

using namespace output;
using namespace proto;

struct JsonChecker final : DnsHandler {
    void on_message(const DnsMessage &message) override {
        Line line;
        JsonWriter json(line);
        json.begin_record();
        DnsDetail detail;
        detail.message = message;
        add_eve_fields(json, *find_protocol("dns"), detail);
        json.end_record();
        std::string text(line.text());
        rapidjson::InsituStringStream stream(text.data());
        rapidjson::BaseReaderHandler<> any;
        constexpr unsigned flags =
            rapidjson::kParseInsituFlag | rapidjson::kParseValidateEncodingFlag;
        EXPECT_FALSE(rapidjson::Reader().Parse<flags>(stream, any).IsError()) << line.text();
    }
};

} // namespace

std::vector<std::string> seeds() {
    using namespace test;
    const std::string query = counted(2, dns_query(1, dns_name("a.b")));
    std::vector<std::string> all = {seed_of({client(query + query), client("tail" + query, 9)})};
    for (const uint16_t type : {1, 5, 6, 15, 16, 28, 33, 44}) {
        all.push_back(dns_answer(1, dns_pointer(12), type, counted(1, "a") + dns_pointer(12)));
        all.push_back(seed_of({server(counted(2, all.back()))}));
    }
    return all;
}

void run(std::string_view input) {
    run_turns<test::DnsTranscript>(input);

    ParserCounters counters;
    DnsParser parser({}, counters);
    DnsFlow flow{};
    JsonChecker checker;
    const std::string opening = test::dns_query(1, test::dns_name("a"));
    for (const std::string_view payload : {std::string_view(opening), input})
        parser.datagram(flow, ascii::bytes_of(payload), checker);
}

} // namespace weir::fuzz
