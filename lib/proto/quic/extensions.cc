#include "proto/quic/extensions.hh"

#include <fmt/format.h>

#include "weir/tls_hello.hh"

namespace weir::proto {
namespace {

/// IANA's name, or Suricata's where that differs. Empty for the types that Suricata does not name.
std::string_view extension_name(uint16_t type) {
    static constexpr std::string_view by_type[] = {"server_name",
                                                   "max_fragment_length",
                                                   "client_certificate_url",
                                                   "trusted_ca_keys",
                                                   "truncated_hmac",
                                                   "status_request",
                                                   "user_mapping",
                                                   "client_authz",
                                                   "server_authz",
                                                   "cert_type",
                                                   "supported_groups",
                                                   "ec_point_formats",
                                                   "srp",
                                                   "signature_algorithms",
                                                   "use_srtp",
                                                   "heartbeat",
                                                   "alpn",
                                                   "status_request_v2",
                                                   "signed_certificate_timestamp",
                                                   "client_certificate_type",
                                                   "server_certificate_type",
                                                   "padding",
                                                   "encrypt_then_mac",
                                                   "extended_master_secret",
                                                   "token_binding",
                                                   "cached_info",
                                                   "tls_lts",
                                                   "compress_certificate",
                                                   "record_size_limit",
                                                   "pwd_protect",
                                                   "pwd_clear",
                                                   "password_salt",
                                                   "ticket_pinning",
                                                   "tls_cert_with_extern_psk",
                                                   "delegated_credentials",
                                                   "session_ticket",
                                                   "tlmsp",
                                                   "tlmsp_proxying",
                                                   "tlmsp_delegate",
                                                   "supported_ekt_ciphers",
                                                   "",
                                                   "pre_shared_key",
                                                   "early_data",
                                                   "supported_versions",
                                                   "cookie",
                                                   "psk_key_exchange_modes",
                                                   "",
                                                   "certificate_authorities",
                                                   "oid_filters",
                                                   "post_handshake_auth",
                                                   "signature_algorithms_cert",
                                                   "key_share",
                                                   "transparency_info",
                                                   "connection_id_deprecated",
                                                   "connection_id",
                                                   "external_id_hash",
                                                   "external_session_id",
                                                   "quic_transport_parameters",
                                                   "ticket_request",
                                                   "dnssec_chain"};
    if (type < std::size(by_type))
        return by_type[type];
    return type == 0x3374   ? "next_protocol_negotiation"
           : type == 0xFF01 ? "renegotiation_info"
                            : "";
}

std::string supported_version_name(uint16_t version) {
    constexpr const char *names[] = {"Ssl30", "Tls10", "Tls11", "Tls12", "Tls13"};
    if (version >= TlsHello::ssl_3 && version <= TlsHello::tls_1_3)
        return names[version - TlsHello::ssl_3];
    return fmt::format("TlsVersion({} / {:#x})", version, version);
}

std::vector<std::string> extension_values(uint16_t type, FieldReader data, bool of_client) {
    std::vector<std::string> values;
    const auto add_each = [&](Bytes list, auto read_one) {
        for (FieldReader items(list); !items.done();)
            if (std::string value(read_one(items)); !items.overran())
                values.push_back(std::move(value));
    };
    if (type == TlsHello::server_name_extension)
        add_each(data.counted(2), [](FieldReader &items) {
            items.number(1); // the kind of name
            return items.counted(2).text();
        });
    else if (type == TlsHello::alpn_extension)
        add_each(data.counted(2), [](FieldReader &items) { return items.counted(1).text(); });
    else if (type == TlsHello::signatures_extension)
        add_each(data.counted(2),
                 [](FieldReader &items) { return std::to_string(items.number(2)); });
    else if (type == TlsHello::versions_extension)
        add_each(of_client ? data.counted(1) : data.rest(),
                 [](FieldReader &items) { return supported_version_name(items.number(2)); });
    return values;
}

void write_hello_extension(uint16_t type, const std::vector<std::string> &values, FieldValue &out) {
    if (const std::string_view name = extension_name(type); !name.empty())
        out.member("name").text(name);
    out.member("type").number(type);
    if (!values.empty())
        out.member("values").list([&] {
            for (const std::string &value : values)
                out.text(value);
        });
}

} // namespace

void write_hello_extensions(Bytes extensions, bool of_client, FieldValue &out) {
    if (extensions.empty())
        return;
    out.list([&] {
        for (FieldReader list(extensions); !list.done();) {
            const uint16_t type = list.number(2);
            const FieldReader data(list.counted(2));
            out.object(
                [&] { write_hello_extension(type, extension_values(type, data, of_client), out); });
        }
    });
}

} // namespace weir::proto
