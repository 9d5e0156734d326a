#include "proto/tls/fields.hh"

#include <utility>

#include "base/md5.hh"
#include "proto/tls/hello.hh"

namespace weir::proto {
namespace {

/// A field that is present once a hello has been seen. `version` is the member of the summary which
/// that hello sets.
template <typename Get>
FieldSpec hello_field(uint16_t TlsSummary::*version, std::string_view name,
                      std::string_view meaning, Get get) {
    return field<TlsDetail>(name, meaning, [version, get](const TlsDetail &tls) {
        return tls.summary.*version != 0 ? std::optional(std::invoke(get, tls.summary))
                                         : std::nullopt;
    });
}

FieldSpec certificate_field(std::string_view name, std::string_view meaning,
                            std::string Certificate::*part) {
    return field<TlsDetail>(name, meaning, [part](const TlsDetail &tls) {
        const Certificate *certificate = tls.certificate();
        return certificate ? std::optional<std::string_view>(certificate->*part) : std::nullopt;
    });
}

void write_client_alpns(const TlsDetail &tls, FieldValue &out) {
    if (!tls.summary.client_alpns.empty())
        out.list([&] {
            for (const std::string &name : tls.summary.client_alpns)
                out.text(name);
        });
}

void write_server_alpns(const TlsDetail &tls, FieldValue &out) {
    if (!tls.summary.alpn.empty())
        out.list([&] { out.text(tls.summary.alpn); });
}

std::vector<FieldSpec> tls_fields() {
    constexpr auto client = &TlsSummary::client_version;
    constexpr auto server = &TlsSummary::version;
    return {
        certificate_field("subject",
                          "The subject of the server's certificate, which TLS 1.3 hides.",
                          &Certificate::subject)
            .logged_if_empty(),
        certificate_field("issuerdn", "The issuer of the certificate.", &Certificate::issuer)
            .logged_if_empty(),
        certificate_field("serial", "The serial number of the certificate.", &Certificate::serial)
            .logged_if_empty(),
        certificate_field("fingerprint", "The SHA-1 of the certificate.",
                          &Certificate::fingerprint),
        certificate_field("notbefore", "When the certificate becomes valid.",
                          &Certificate::not_before),
        certificate_field("notafter", "When the certificate expires.", &Certificate::not_after),
        hello_field(client, "sni", "The server name that the client asks for.",
                    &TlsSummary::server_name)
            .in_flow_record(),
        hello_field(client, "client_version", "The highest version that the client offers.",
                    [](const TlsSummary &tls) { return tls_version_name(tls.client_version); })
            .not_logged()
            .in_flow_record(),
        hello_field(server, "version", "The version that the server chose, such as `TLS 1.3`.",
                    [](const TlsSummary &tls) { return tls_version_name(tls.version); })
            .logged_if_absent("UNDETERMINED")
            .in_flow_record(),
        hello_field(server, "cipher", "The number of the cipher suite that the server chose.",
                    &TlsSummary::cipher)
            .not_logged()
            .in_flow_record(),
        hello_field(server, "alpn", "The protocol that the server chose, which TLS 1.3 hides.",
                    &TlsSummary::alpn)
            .not_logged()
            .in_flow_record(),
        hello_field(client, "ja3", "The JA3 fingerprint of the client.",
                    [](const TlsSummary &tls) { return md5_hex(tls.ja3_text); })
            .logged_as("ja3.hash")
            .in_flow_record(),
        hello_field(client, "ja3_string", "The text that `ja3` is the hash of.",
                    &TlsSummary::ja3_text)
            .logged_as("ja3.string"),
        hello_field(server, "ja3s", "The JA3S fingerprint of the server.",
                    [](const TlsSummary &tls) { return md5_hex(tls.ja3s_text); })
            .logged_as("ja3s.hash")
            .in_flow_record(),
        hello_field(server, "ja3s_string", "The text that `ja3s` is the hash of.",
                    &TlsSummary::ja3s_text)
            .logged_as("ja3s.string"),
        hello_field(client, "ja4", "The JA4 fingerprint of the client.", &TlsSummary::ja4)
            .in_flow_record(),
        structured_field<TlsDetail>("client_alpns", "The protocols that the client offers.",
                                    write_client_alpns),
        structured_field<TlsDetail>("server_alpns", "A list that holds `alpn`.",
                                    write_server_alpns),
        field<TlsDetail>("encrypted", "Both ends have begun to encrypt.",
                         [](const TlsDetail &tls) { return tls.summary.encrypted; })
            .not_logged()
            .in_flow_record(),
    };
}

} // namespace

const Certificate *TlsDetail::certificate() const {
    if (!summary.certificate.empty() && !std::exchange(_has_parsed_certificate, true))
        if (std::optional<Certificate> parsed = Certificate::parse(summary.certificate))
            _certificate = std::make_shared<const Certificate>(std::move(*parsed));
    return _certificate.get();
}

void TlsDetail::drop_certificate() {
    std::string().swap(summary.certificate);
    _certificate.reset();
}

size_t TlsDetail::footprint() const {
    size_t size = summary.client_alpns.capacity() * sizeof(std::string);
    for (const std::string *text : {&summary.server_name, &summary.ja3_text, &summary.ja3s_text,
                                    &summary.ja4, &summary.alpn, &summary.certificate})
        size += text->capacity();
    for (const std::string &name : summary.client_alpns)
        size += name.capacity();
    return size;
}

Schema tls_schema() {
    return {"tls",
            "The handshake of TLS, on any port. Each event is raised at most once for a stream.",
            {{"client_hello", "The first ClientHello is whole.", EventSpec::message, true},
             {"server_hello", "The ServerHello that is not a request to retry is whole.",
              EventSpec::message, true},
             {"handshake", "The readable part of the handshake is over. This comes just before "
                           "`encrypted`, or else when the flow ends."},
             {"encrypted", "Both ends have begun to encrypt. Neither can bring this about alone."}},
            tls_fields(),
            tls_event::handshake};
}

} // namespace weir::proto
