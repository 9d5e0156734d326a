// Rule files, and the rules in them on the file's own text. Regular expressions are PCRE2's to parse.
// Instruments: lib/detect/rules/config_reader.cc lib/detect/rules/rule_parser.cc lib/detect/rules/keywords/*.cc
// Instruments: lib/detect/rules/syntax.cc lib/detect/rules/value_set.cc lib/detect/rules/definitions.cc
// Instruments: lib/base/ip_address.cc lib/detect/rules/rule_lines.cc lib/detect/rules/rule_header.cc lib/detect/rules/dialect_survey.cc
// Instruments: lib/detect/rules/settings.cc lib/detect/rules/flowbits.cc lib/detect/rules/fast_pattern.cc
// Instruments: lib/detect/rules/option_syntax.cc lib/detect/rules/rule_list.cc lib/detect/rules/chains.cc
// Instruments: lib/detect/rules/matcher*.cc lib/detect/rules/find.cc lib/detect/rules/regex.cc
#include <algorithm>

#include "detect/rules/matcher.hh"
#include "detect/rules/rule_set.hh"
#include "support.hh"

namespace weir::fuzz {
namespace {

using namespace detect;

using Outcome = rules::Match::Outcome;

bool is_one_line(std::string_view text) {
    return std::none_of(text.begin(), text.end(), [](uint8_t c) { return c < ' '; });
}

Outcome outcome_on(const rules::Rule &rule, std::string_view text, rules::Edge edge) {
    static rules::Matcher matcher;
    // A copy, so that reading beyond a prefix is caught.
    const std::vector<uint8_t> bytes(text.begin(), text.end());
    rules::Views views;
    views.buffers.fill({{bytes.data(), bytes.size()}, 0, 0, edge});
    std::vector<rules::ChainProgress> progress(rule.chains.size());
    rules::Budget budget = rules::BudgetPolicy(100'000, 0).first();
    return matcher.advance({rule, views, {}}, progress.data(), budget).outcome;
}

/// What a prefix has settled, the whole does not overturn.
void check_prefixes(const rules::Rule &rule, std::string_view text) {
    const Outcome whole = outcome_on(rule, text, rules::Edge::closed);
    for (size_t size = 1; size < text.size() && whole != Outcome::over_limit;
         size += 1 + size / 2) {
        const Outcome early = outcome_on(rule, text.substr(0, size), rules::Edge::open);
        if (early == Outcome::yes || early == Outcome::no) {
            ASSERT_EQ(early, whole) << "after " << size << " bytes";
        }
    }
}

} // namespace

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long seeds span lines
std::vector<std::string> seeds() {
    const std::string header = "alert tcp $HOME_NET any -> [10.0.0.0/8,!::1] [80,1024:] (sid:1; ";
    return {header +
                R"(msg:"a\;b"; flow:to_server,established; content:"al|65|rt"; nocase; depth:9; \
            content:!"x"; distance:-2; within:5; pcre:"/^ t\w+/R"; isdataat:!900,relative;))",
            header + R"(content:"tcp"; http_uri; fast_pattern:1,2; urilen:3<>900,norm; file_data; \
            content:"sid"; fast_pattern:only; base64_decode:bytes 9,offset 1,relative; \
            base64_data; pcre:!"m,a,smi"; pkt_data; dsize:>3; classtype:unknown; priority:1;))",
            header + R"(content:"sid:"; byte_extract:1,0,n,relative,string,dec,align 2; \
            byte_test:2,!&,0x80,n,little,bitmask 0xff; byte_jump:0,0,from_end,post_offset -9; \
            byte_math:bytes 1,offset 0,oper <<,rvalue n,result m; content:"r"; offset:m; rpc:1,*;))",
            "drop ip any any <> any any (sid:2; ttl:1-5; flags:SF+,12; fragbits:!M; ipopts:rr; \\\n"
            "itype:1<>4; ip_proto:!6; flowbits:set,a&b,g; flowbits:isnotset,any,g; \\\n"
            "detection_filter:track by_src, count 1, seconds 2; metadata:service http;)",
            "\xef\xbb\xbfipvar A [1.2.3.4/31]\r\nportvar P $(Q:-![1:2])\r\nruletype t\n{\ntype "
            "log\n}\n"
            "config classification: c,C,1\npreprocessor x: y\nt udp $A $P -> any any (sid:3)\n"
            "event_filter gen_id 1, sig_id 3, type both, track by_dst, count 1, seconds 1\n"
            "suppress gen_id 1, sig_id 3, track by_src, ip [$A,::/0]\ninclude x",
            R"rule(alert http any any -> any any (sid:4; http.uri; to_lowercase; pcrexform:"a(b)"; \
            content:!"b"; endswith; bsize:1<>9; http.request_header; content:"h"; startswith; \
            file.data; xor:"0d"; byte_test:0,>,1,0,string,dec; fileext:"exe"; filesize:>1kb; \
            xbits:set,a,track ip_pair,expire 5; flowint:n,+,m; requires:version >= 7 < 8;))rule",
            R"(alert dns any any -> any any (sid:5; dns.query; to_md5; dataset:set,a,type md5; \
            dns.opcode:!0; stream_size:both,<,9; tag:host,5,seconds,src; target:dest_ip;))",
            "alert http\n( # c\n sid:6; /* d */ http_header:field host; "
            "content:\"a;\",nocase,depth 4;\n"
            "bufferlen:1<=>9,relative; regex:\"a+\",dotall; service:http,ssl;\n)"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

void run(std::string_view input) {
    rules::RuleSet set;
    try {
        set = rules::parse_rules(input, "file");
    } catch (const std::runtime_error &error) {
        EXPECT_EQ(std::string_view(error.what()).substr(0, 5), "file:");
        EXPECT_TRUE(is_one_line(error.what()));
    }
    for (const rules::Refusal &refusal : set.refused)
        EXPECT_TRUE(is_one_line(refusal.text()));
    for (const rules::Warning &warning : set.warnings)
        EXPECT_TRUE(is_one_line(warning.text()));
    for (const rules::Rule &rule : set.rules)
        check_prefixes(rule, input);
}

} // namespace weir::fuzz
