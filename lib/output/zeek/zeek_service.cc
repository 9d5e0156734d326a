#include "output/zeek/zeek_service.hh"

namespace weir::output {
namespace {

/// Zeek names a service after its analyzer, and some protocols have one for each transport.
struct Spelling {
    std::string_view app_proto;
    std::string_view over_tcp;
    std::string_view over_udp;
};

constexpr Spelling spellings[] = {
    {"dcerpc", "dce_rpc", "dce_rpc"}, {"dnp3", "dnp3_tcp", "dnp3_udp"},
    {"gtp", "gtp", "gtpv1"},          {"gtp_u", "gtp_u", "gtpv1"},
    {"jabber", "xmpp", "xmpp"},       {"krb5", "krb_tcp", "krb"},
    {"ldap", "ldap_tcp", "ldap_udp"}, {"llmnr", "dns", "dns"},
    {"mdns", "dns", "dns"},           {"pgsql", "postgresql", "postgresql"},
    {"quic", "quic", "quic,ssl"},     {"rdp", "rdp", "rdpeudp"},
    {"tls", "ssl", "dtls"},
};

} // namespace

std::string_view zeek_service(const Flow &flow, std::string_view app_proto) {
    if (app_proto.empty())
        return app_proto;
    const bool is_tcp = flow.key.protocol == protocol::tcp;
    // The name service of NetBIOS has the format of DNS, and Zeek reads it as that.
    constexpr uint16_t netbios_names = 137;
    if (app_proto == "netbios" && !is_tcp && flow.destination_port(to_server) == netbios_names)
        return "dns";
    for (const Spelling &spelling : spellings)
        if (spelling.app_proto == app_proto)
            return is_tcp ? spelling.over_tcp : spelling.over_udp;
    return app_proto;
}

} // namespace weir::output
