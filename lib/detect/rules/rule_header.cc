#include "detect/rules/rule_header.hh"

#include <array>

#include "detect/rules/port_classes.hh"
#include "detect/rules/syntax.hh"

namespace weir::detect::rules {
namespace {

/// Returns false unless it is one of Suricata's further names for packets.
bool read_suricata_transport(RuleDraft &draft, std::string_view name) {
    Header &header = draft.rule.header;
    if (name == "tcp-pkt" || name == "tcp-stream") {
        header.protocols.set(protocol::tcp);
        (name == "tcp-pkt" ? draft.rule.per_packet : draft.only_stream) = true;
    } else if (name == "sctp" || name == "icmpv4" || name == "icmpv6") {
        header.protocols.set(name == "sctp"     ? protocol::sctp
                             : name == "icmpv4" ? protocol::icmp
                                                : protocol::icmp6);
    } else if (name == "ipv4" || name == "ip4" || name == "ipv6" || name == "ip6") {
        header.protocols.set();
        header.ip_version = name.back() - '0';
    } else if (name == "pkthdr") {
        header.protocols.set();
    } else {
        return false;
    }
    return true;
}

void read_application_protocol(RuleDraft &draft, std::string_view name) {
    Header &header = draft.rule.header;
    if (draft.dialect == Dialect::snort2)
        reject("{} is not tcp, udp, icmp or ip, and the rules are read as Snort 2's{}", quote(name),
               protocols_named(name) != 0 ? "; DIALECT changes that" : "");
    header.applications = protocols_named(name);
    if (header.applications == 0)
        reject("{} is no protocol that Weir has a parser for", quote(name));
    for (size_t number = 0; number < protocols().size(); ++number) {
        if ((header.applications >> number & 1) == 0)
            continue;
        header.protocols[protocol::tcp] =
            header.protocols[protocol::tcp] || protocols()[number]->reads_streams;
        header.protocols[protocol::udp] =
            header.protocols[protocol::udp] || protocols()[number]->reads_datagrams;
    }
}

void read_header_protocol(RuleDraft &draft, const std::string &name) {
    std::bitset<256> &numbers = draft.rule.header.protocols;
    if (name == "ip" || (name == "file" && draft.dialect == Dialect::snort3))
        numbers.set();
    else if (name == "icmp")
        numbers.set(protocol::icmp).set(protocol::icmp6);
    else if (name == "tcp" || name == "udp")
        numbers.set(name == "tcp" ? protocol::tcp : protocol::udp);
    else if (!draft.is_suricata() || !read_suricata_transport(draft, name))
        read_application_protocol(draft, name);
}

} // namespace

bool is_common_protocol(std::string_view name) {
    return name == "tcp" || name == "udp" || name == "icmp" || name == "ip";
}

void read_header(RuleDraft &draft, std::string_view text) {
    reject_look_alikes(text);
    std::array<std::string_view, 6> words;
    for (std::string_view &word : words)
        word = take_word(text);
    if (draft.dialect == Dialect::snort3 && words[1].empty())
        words = {words[0], "any", "any", "->", "any", "any"};
    const auto [name, source, source_port, arrow, destination, destination_port] = words;
    if (destination_port.empty() || !text.empty() || (arrow != "->" && arrow != "<>"))
        reject("it is not PROTOCOL ADDRESS PORT -> ADDRESS PORT");

    read_header_protocol(draft, lower_case(name));
    Header &header = draft.rule.header;
    Definitions &definitions = draft.context.definitions;
    // Snort ignores the ports of an `ip` rule. In Suricata, only a packet that has ports can match them.
    const bool has_ports = !header.protocols[protocol::icmp] ||
                           (draft.is_suricata() && header.protocols[protocol::tcp]);
    header.source = {definitions.hosts(source), definitions.ports(has_ports ? source_port : "any")};
    header.destination = {definitions.hosts(destination),
                          definitions.ports(has_ports ? destination_port : "any")};
    if (draft.is_suricata() && has_ports &&
        (header.source.ports->size() != port_count ||
         header.destination.ports->size() != port_count))
        header.protocols &=
            std::bitset<256>().set(protocol::tcp).set(protocol::udp).set(protocol::sctp);
    header.both_ways = arrow == "<>";
    draft.negates_hosts = definitions.negates(source) || definitions.negates(destination);
}

} // namespace weir::detect::rules
