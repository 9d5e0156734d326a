// The keywords that choose the buffer which other options read, and that transform it.
#include "detect/rules/keywords/buffer_keywords.hh"

#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Kind = Transform::Kind;

/// The options that follow a content to name its buffer, and the flags of `pcre` for the same.
struct Modifier {
    std::string_view name;
    std::string_view suricata_buffer;
    char snort_flag;
    char suricata_flag;
};
constexpr Modifier modifiers[] = {{"http_uri", "http.uri", 'U', 'U'},
                                  {"http_raw_uri", "http.uri.raw", 'I', 'I'},
                                  {"http_header", "http.header", 'H', 'H'},
                                  {"http_raw_header", "http.header.raw", 'D', 'D'},
                                  {"http_cookie", "http.cookie", 'C', 'C'},
                                  {"http_raw_cookie", "", 'K', 0},
                                  {"http_method", "http.method", 'M', 'M'},
                                  {"http_stat_code", "http.stat_code", 'S', 'S'},
                                  {"http_stat_msg", "http.stat_msg", 'Y', 'Y'},
                                  {"http_user_agent", "http.user_agent", 0, 'V'},
                                  {"http_host", "http.host", 0, 'W'},
                                  {"http_raw_host", "http.host.raw", 0, 'Z'},
                                  {"http_client_body", "", 'P', 'P'},
                                  {"http_server_body", "", 0, 'Q'},
                                  {"rawbytes", "", 'B', 0}};

BufferChoice response_body(RuleDraft &draft) {
    Header &header = draft.rule.header;
    const ProtocolSet http = protocols_named("http");
    if (header.direction == to_server ||
        (header.applications != 0 && (header.applications & http) == 0))
        reject("only an HTTP server sends it");
    header.direction = to_client;
    header.applications = header.applications != 0 ? header.applications & http : http;
    return {Buffer::sent_file};
}

void read_modifier(RuleDraft &draft, const Option &option) {
    Step &content = draft.last_content();
    if (option.name != "rawbytes" || !draft.is_suricata())
        draft.name_buffer(content, modified_buffer(draft, option.name));
}

template <Buffer Selected>
void select_stream(RuleDraft &draft, const Option &) {
    draft.select_and_rewind({Selected});
}

/// Snort 3 decodes the escapes in a request's body twice, as it does in a URI.
void select_unescaped_body(RuleDraft &draft, const Option &) {
    draft.select({Buffer::client_body});
    draft.transform({Kind::snort3_unescape});
    draft.transform({Kind::unescape});
    draft.add(Rewind{});
}

/// Whose body it is follows from the rule's direction, which may come later.
void select_raw_body(RuleDraft &draft, const Option &) {
    if (draft.reads_raw_data)
        reject("the rule has raw_data too");
    draft.reads_raw_body = true;
    draft.select_and_rewind({Buffer::raw});
}

void select_raw_data(RuleDraft &draft, const Option &) {
    if (draft.reads_raw_body)
        reject("the rule has http_raw_body too");
    draft.reads_raw_data = true;
    draft.select_and_rewind({Buffer::raw});
}

void select_file(RuleDraft &draft, const Option &option) {
    if (!option.value.empty() && option.value != "mime")
        reject("takes no value");
    draft.select_and_rewind({draft.dialect == Dialect::snort2 ? Buffer::file : Buffer::sent_file});
}

void select_response_body(RuleDraft &draft, const Option &) {
    draft.select(response_body(draft));
}

template <PacketPart Part>
void select_part(RuleDraft &draft, const Option &option) {
    NamedBuffer named{NamedBuffer::Origin::packet, std::string(option.name)};
    named.part = Part;
    draft.select({Buffer::raw, std::move(named)});
}

template <Kind Wanted>
void add_transform(RuleDraft &draft, const Option &) {
    draft.transform({Wanted});
}

void read_xor(RuleDraft &draft, const Option &option) {
    const std::string key = hex_bytes(unquoted(option.value));
    if (key.empty())
        reject("the key is empty");
    draft.transform({Kind::exclusive_or, key});
}

void read_pcrexform(RuleDraft &draft, const Option &option) {
    const std::string pattern(unquoted(option.value));
    auto regex = std::make_shared<const Regex>(pattern, "");
    if (regex->group_count() != 1)
        reject("its expression must have exactly one group that captures");
    draft.transform({Kind::first_group, pattern, std::move(regex)});
}

} // namespace

BufferChoice modified_buffer(RuleDraft &draft, std::string_view name) {
    if (name == "rawbytes")
        return {Buffer::raw};
    if (name == "http_client_body")
        return {Buffer::client_body};
    if (name == "http_server_body")
        return response_body(draft);
    for (const Modifier &modifier : modifiers)
        if (modifier.name == name && draft.is_suricata())
            return draft.field_named(modifier.suricata_buffer);
    return draft.field_named(name);
}

std::optional<BufferChoice> buffer_of_flag(RuleDraft &draft, char flag) {
    for (const Modifier &modifier : modifiers)
        if (flag != 0 && draft.dialect != Dialect::snort3 &&
            flag == (draft.is_suricata() ? modifier.suricata_flag : modifier.snort_flag))
            return modified_buffer(draft, modifier.name);
    return std::nullopt;
}

std::vector<Keyword> buffer_keywords() {
    constexpr Argument none = Argument::none;
    return {{"rawbytes", not_in_snort3, none, read_modifier},
            {"http_uri", not_in_snort3, none, read_modifier},
            {"http_raw_uri", not_in_snort3, none, read_modifier},
            {"http_header", not_in_snort3, none, read_modifier},
            {"http_raw_header", not_in_snort3, none, read_modifier},
            {"http_cookie", not_in_snort3, none, read_modifier},
            {"http_raw_cookie", in_snort2, none, read_modifier},
            {"http_method", not_in_snort3, none, read_modifier},
            {"http_stat_code", not_in_snort3, none, read_modifier},
            {"http_stat_msg", not_in_snort3, none, read_modifier},
            {"http_user_agent", in_suricata, none, read_modifier},
            {"http_host", in_suricata, none, read_modifier},
            {"http_raw_host", in_suricata, none, read_modifier},
            {"http_client_body", not_in_snort3, none, read_modifier},
            {"http_server_body", in_suricata, none, read_modifier},
            {"http_client_body", in_snort3, none, select_unescaped_body},
            {"http_raw_body", in_snort3, none, select_raw_body},
            {"http.request_body", in_suricata, none, select_stream<Buffer::client_body>},
            {"http.response_body", in_suricata, none, select_response_body},
            {"file_data", in_all, Argument::optional, select_file},
            {"file.data", in_suricata, none, select_file},
            {"pkt_data", in_all, none, select_stream<Buffer::raw>},
            {"raw_data", in_snort3, none, select_raw_data},
            {"base64_data", in_all, none, select_stream<Buffer::base64>},
            {"ipv4.hdr", in_suricata, none, select_part<PacketPart::ipv4>},
            {"ipv6.hdr", in_suricata, none, select_part<PacketPart::ipv6>},
            {"tcp.hdr", in_suricata, none, select_part<PacketPart::tcp>},
            {"udp.hdr", in_suricata, none, select_part<PacketPart::udp>},
            {"icmpv4.hdr", in_suricata, none, select_part<PacketPart::icmp4>},
            {"icmpv6.hdr", in_suricata, none, select_part<PacketPart::icmp6>},
            {"ip.src", in_suricata, none, select_part<PacketPart::source>},
            {"ip.dst", in_suricata, none, select_part<PacketPart::destination>},
            {"dotprefix", in_suricata, none, add_transform<Kind::dot_prefix>},
            {"strip_whitespace", in_suricata, none, add_transform<Kind::strip_whitespace>},
            {"compress_whitespace", in_suricata, none, add_transform<Kind::compress_whitespace>},
            {"to_lowercase", in_suricata, none, add_transform<Kind::to_lower_case>},
            {"to_uppercase", in_suricata, none, add_transform<Kind::to_upper_case>},
            {"url_decode", in_suricata, none, add_transform<Kind::url_decode>},
            {"header_lowercase", in_suricata, none, add_transform<Kind::header_lower_case>},
            {"strip_pseudo_headers", in_suricata, none, add_transform<Kind::strip_pseudo_headers>},
            {"to_md5", in_suricata, none, add_transform<Kind::md5>},
            {"to_sha1", in_suricata, none, add_transform<Kind::sha1>},
            {"to_sha256", in_suricata, none, add_transform<Kind::sha256>},
            {"xor", in_suricata, Argument::needed, read_xor},
            {"pcrexform", in_suricata, Argument::needed, read_pcrexform}};
}

} // namespace weir::detect::rules
