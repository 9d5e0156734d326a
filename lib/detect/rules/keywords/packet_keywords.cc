// The keywords that test the headers of a packet.
#include <netdb.h>

#include "detect/rules/keywords/draft.hh"
#include "detect/rules/keywords/range.hh"
#include "detect/rules/packet_fields.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

using Name = FieldTest::Name;

/// Parses the value of `flags` or `fragbits`. `letters` names the bits from the lowest up. With `+`
/// other bits may be set too, with `*` any of the named bits suffices, and with `!` none of them
/// may be set.
FieldTest parse_bits(Name name, std::string_view text, std::string_view letters) {
    char mode = '=';
    const auto bits_of = [&](std::string_view word) {
        uint32_t bits = 0;
        for (char c : lower_case(word)) {
            c = c == '1' ? 'c' : c == '2' ? 'e' : c;
            if (const size_t at = letters.find(c); at != std::string_view::npos)
                bits |= 1U << at;
            else if (c == '+' || c == '*' || c == '!')
                mode = c;
            else if (c != '0' && c != ' ')
                reject("{} is not a flag", quote({&c, 1}));
        }
        return bits;
    };
    const auto [wanted, ignored] = cut(text, ',');
    if (wanted.empty())
        reject("names no flags");
    const uint32_t bits = bits_of(wanted);
    const uint32_t honoured = ~bits_of(ignored);
    if (mode == '=' || mode == '+')
        return {name, {bits, bits}, false, mode == '=' ? honoured : bits & honoured};
    return {name, {0, 0}, mode == '*', bits & honoured};
}

void read_flags(RuleDraft &draft, const Option &option) {
    draft.rule.fields.push_back(parse_bits(Name::tcp_flags, option.value, "fsrpauec"));
}

void read_fragbits(RuleDraft &draft, const Option &option) {
    draft.rule.fields.push_back(parse_bits(Name::fragment_bits, option.value, "mdr"));
}

void read_ipopts(RuleDraft &draft, const Option &option) {
    FieldTest test{Name::ip_options, {0, 0}, true};
    if (const uint8_t *type = look_up(ip_options, lower_case(option.value)))
        test.mask = ip_option_bit(*type);
    else if (option.value != "any")
        reject("{} is not an IP option", quote(option.value));
    draft.rule.fields.push_back(test);
}

void read_sameip(RuleDraft &draft, const Option &) {
    draft.rule.fields.push_back({Name::same_ip, {1, 1}});
}

template <Name Tested, int64_t Highest>
void read_field(RuleDraft &draft, const Option &option) {
    const Range range = parse_range(option.value, Highest, draft.dialect);
    draft.rule.fields.push_back({Tested, range.allowed, range.negated});
}

void read_ttl(RuleDraft &draft, const Option &option) {
    if (draft.is_suricata() || option.value.find('-') == std::string_view::npos)
        return read_field<Name::ttl, UINT8_MAX>(draft, option);
    const auto [low, high] = cut(option.value, '-');
    draft.rule.fields.push_back({Name::ttl,
                                 {low.empty() ? 0 : decimal(low, 0, UINT8_MAX),
                                  high.empty() ? UINT8_MAX : decimal(high, 0, UINT8_MAX)}});
}

/// Suricata also takes hexadecimal without the leading zero, as in `x20`.
void read_tos(RuleDraft &draft, const Option &option) {
    std::string value(option.value);
    const size_t digits = value.find_first_not_of("! ");
    if (draft.is_suricata() && digits != value.npos && value.find_first_of("xX") == digits)
        value.insert(digits, "0");
    read_field<Name::tos, UINT8_MAX>(draft, {option.name, value});
}

void require_ip_version(Header &header, uint8_t version) {
    if (header.ip_version != 0 && header.ip_version != version)
        reject("the rule is for both IPv4 and IPv6 at once");
    header.ip_version = version;
}

/// `Protocol` is 0 for the IPv4 header.
template <uint8_t Protocol, uint8_t Version>
void read_checksum(RuleDraft &draft, const Option &option) {
    const std::string word = lower_case(message_text(option.value));
    if (word != "valid" && word != "invalid")
        reject("{} is neither 'valid' nor 'invalid'", quote(option.value));
    require_ip_version(draft.rule.header, Version);
    draft.rule.fields.push_back(
        {Name::good_checksum, {1, 1}, word == "invalid", UINT32_MAX, Protocol});
}

void read_l3_proto(RuleDraft &draft, const Option &option) {
    const std::string word = lower_case(option.value);
    if (word != "ipv4" && word != "ip4" && word != "ipv6" && word != "ip6")
        reject("{} is neither ipv4 nor ipv6", quote(word));
    require_ip_version(draft.rule.header, word.back() - '0');
}

void read_ip_proto(RuleDraft &draft, const Option &option) {
    std::string_view value = option.value;
    const bool negated = take_negation(value);
    const protoent *named = getprotobyname(lower_case(value).c_str());
    const Interval<int64_t> allowed = named ? Interval<int64_t>{named->p_proto, named->p_proto}
                                            : parse_range(value, UINT8_MAX, draft.dialect).allowed;
    for (int number = 0; number <= UINT8_MAX; ++number)
        if (allowed.has(number) == negated)
            draft.rule.header.protocols.reset(number);
}

} // namespace

std::vector<Keyword> packet_keywords() {
    constexpr Argument needed = Argument::needed;
    return {{"ttl", in_all, needed, read_ttl},
            {"tos", in_all, needed, read_tos},
            {"id", in_all, needed, read_field<Name::id, UINT16_MAX>},
            {"ipopts", in_all, needed, read_ipopts},
            {"fragbits", in_all, needed, read_fragbits},
            {"fragoffset", in_all, needed, read_field<Name::fragment_offset, UINT16_MAX>},
            {"ip_proto", in_all, needed, read_ip_proto},
            {"l3_proto", in_suricata, needed, read_l3_proto},
            {"sameip", in_all, Argument::none, read_sameip},
            {"flags", in_all, needed, read_flags},
            {"seq", in_all, needed, read_field<Name::seq, UINT32_MAX>},
            {"ack", in_all, needed, read_field<Name::ack, UINT32_MAX>},
            {"window", in_all, needed, read_field<Name::window, UINT16_MAX>},
            {"tcp.flags", in_suricata, needed, read_flags},
            {"tcp.seq", in_suricata, needed, read_field<Name::seq, UINT32_MAX>},
            {"tcp.ack", in_suricata, needed, read_field<Name::ack, UINT32_MAX>},
            {"tcp.window", in_suricata, needed, read_field<Name::window, UINT16_MAX>},
            {"tcp.mss", in_suricata, needed, read_field<Name::mss, UINT16_MAX>},
            {"itype", in_all, needed, read_field<Name::icmp_type, UINT8_MAX>},
            {"icode", in_all, needed, read_field<Name::icmp_code, UINT8_MAX>},
            {"icmp_id", in_all, needed, read_field<Name::icmp_id, UINT16_MAX>},
            {"icmp_seq", in_all, needed, read_field<Name::icmp_seq, UINT16_MAX>},
            {"icmpv6.mtu", in_suricata, needed, read_field<Name::icmp_mtu, UINT32_MAX>},
            {"ipv4-csum", in_suricata, needed, read_checksum<0, 4>},
            {"tcpv4-csum", in_suricata, needed, read_checksum<protocol::tcp, 4>},
            {"tcpv6-csum", in_suricata, needed, read_checksum<protocol::tcp, 6>},
            {"udpv4-csum", in_suricata, needed, read_checksum<protocol::udp, 4>},
            {"udpv6-csum", in_suricata, needed, read_checksum<protocol::udp, 6>},
            {"icmpv4-csum", in_suricata, needed, read_checksum<protocol::icmp, 4>},
            {"icmpv6-csum", in_suricata, needed, read_checksum<protocol::icmp6, 6>}};
}

} // namespace weir::detect::rules
