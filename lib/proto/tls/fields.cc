#include "proto/tls/fields.hh"

#include "base/md5.hh"
#include "proto/tls/hello.hh"
#include "proto/tls/rule_tests.hh"

namespace weir::proto {
namespace {

using TlsText = std::optional<std::string_view>;

/// The events at which rules read what an end has sent before them.
constexpr EventNumbers from_client_hello = {tls_event::client_hello, tls_event::client_certificate,
                                            tls_event::client_state};
constexpr EventNumbers from_server_hello = {tls_event::server_hello, tls_event::server_certificate,
                                            tls_event::server_state};

TlsText unless_empty(std::string_view text) {
    return text.empty() ? std::nullopt : TlsText(text);
}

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

FieldSpec tls_text(std::string_view name, std::string_view meaning, std::string TlsSummary::*text) {
    return field<TlsDetail>(
        name, meaning, [text](const TlsDetail &tls) { return unless_empty(tls.summary.*text); });
}

FieldSpec tls_hash(std::string_view name, std::string_view meaning, std::string TlsSummary::*text) {
    return field<TlsDetail>(name, meaning, [text](const TlsDetail &tls) {
        const std::string &hashed = tls.summary.*text;
        return hashed.empty() ? std::nullopt : std::optional(md5_hex(hashed));
    });
}

enum class CertificateOwner : uint8_t { server, client, sender };

FieldSpec certificate_field(CertificateOwner owner, std::string_view name, std::string_view meaning,
                            std::string Certificate::*part) {
    return field<TlsDetail>(name, meaning,
                            [owner, part](const TlsDetail &tls) {
                                const bool of_client = owner == CertificateOwner::sender
                                                           ? tls.of_client
                                                           : owner == CertificateOwner::client;
                                const Certificate *certificate =
                                    tls.summary.end(of_client).certificate.get();
                                return certificate ? TlsText(certificate->*part) : std::nullopt;
                            })
        .logged_if_empty();
}

FieldSpec certificate_buffer(std::vector<std::string_view> keywords, std::string_view name,
                             std::string_view meaning, std::string Certificate::*part) {
    return certificate_field(CertificateOwner::sender, name, meaning, part)
        .not_logged()
        .as_buffer({std::move(keywords), from_tls_certificates});
}

FieldSpec random_buffer(std::string_view keyword, std::string_view meaning, size_t at,
                        size_t size) {
    const auto get = [at, size](const TlsDetail &tls) {
        const auto &random = tls.summary.end(tls.of_client).random;
        return random ? TlsText({random->data() + at, size}) : std::nullopt;
    };
    return field<TlsDetail>(keyword.substr(keyword.find('.') + 1), meaning, get)
        .not_logged()
        .as_buffer({{keyword}, from_client_hello | from_server_hello});
}

void write_chain(const TlsDetail &tls, FieldValue &out) {
    if (!tls.chain.empty())
        out.list([&] {
            for (const Bytes certificate : tls.chain)
                out.text(certificate.text());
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

std::vector<FieldSpec> certificate_fields() {
    constexpr auto server = CertificateOwner::server;
    constexpr auto client = CertificateOwner::client;
    return {
        certificate_field(server, "subject",
                          "The subject of the server's certificate, which TLS 1.3 hides.",
                          &Certificate::subject),
        certificate_field(server, "issuerdn", "The issuer of the server's certificate.",
                          &Certificate::issuer),
        certificate_field(server, "serial", "The serial number of the server's certificate.",
                          &Certificate::serial),
        certificate_field(server, "fingerprint", "The SHA-1 of the server's certificate.",
                          &Certificate::fingerprint),
        certificate_field(server, "notbefore", "When the server's certificate becomes valid.",
                          &Certificate::not_before),
        certificate_field(server, "notafter", "When the server's certificate expires.",
                          &Certificate::not_after),
        certificate_field(client, "client_subject", "The subject of the client's certificate.",
                          &Certificate::subject)
            .logged_as("client.subject"),
        certificate_field(client, "client_issuerdn", "The issuer of the client's certificate.",
                          &Certificate::issuer)
            .logged_as("client.issuerdn"),
        certificate_field(client, "client_serial", "The serial number of the client's certificate.",
                          &Certificate::serial)
            .logged_as("client.serial"),
        certificate_field(client, "client_fingerprint", "The SHA-1 of the client's certificate.",
                          &Certificate::fingerprint)
            .logged_as("client.fingerprint"),
        certificate_field(client, "client_notbefore",
                          "When the client's certificate becomes valid.", &Certificate::not_before)
            .logged_as("client.notbefore"),
        certificate_field(client, "client_notafter", "When the client's certificate expires.",
                          &Certificate::not_after)
            .logged_as("client.notafter"),
        certificate_buffer({"tls.cert_subject", "tls_cert_subject"}, "cert_subject",
                           "The subject of the sender's certificate.", &Certificate::subject),
        certificate_buffer({"tls.cert_issuer", "tls_cert_issuer"}, "cert_issuer",
                           "The issuer of the sender's certificate.", &Certificate::issuer),
        certificate_buffer({"tls.cert_serial", "tls_cert_serial"}, "cert_serial",
                           "The serial number of the sender's certificate.", &Certificate::serial),
        certificate_buffer({"tls.cert_fingerprint", "tls_cert_fingerprint"}, "cert_fingerprint",
                           "The SHA-1 of the sender's certificate.", &Certificate::fingerprint),
        structured_field<TlsDetail>("certs", "Each certificate of the sender's chain, in DER.",
                                    write_chain)
            .not_logged()
            .as_buffer(
                {{"tls.certs"}, {tls_event::client_certificate, tls_event::server_certificate}}),
    };
}

std::vector<FieldSpec> hello_fields() {
    constexpr auto client = &TlsSummary::client_version;
    constexpr auto server = &TlsSummary::version;
    return {
        hello_field(client, "sni", "The server name that the client asks for.",
                    &TlsSummary::server_name)
            .in_flow_record(),
        tls_text("server_name", "`sni`, if the client has sent one.", &TlsSummary::server_name)
            .not_logged()
            .as_buffer({{"tls.sni", "tls_sni"}, from_client_hello}),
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
        hello_field(server, "session_resumed",
                    "The ends have resumed a session of a version before 1.3.",
                    &TlsSummary::is_resumed),
        tls_hash("ja3", "The JA3 fingerprint of the client.", &TlsSummary::ja3_text)
            .logged_as("ja3.hash")
            .in_flow_record()
            .as_buffer({{"ja3.hash", "ja3_hash"}, from_client_hello}),
        tls_text("ja3_string", "The text that `ja3` is the hash of.", &TlsSummary::ja3_text)
            .logged_as("ja3.string")
            .as_buffer({{"ja3.string", "ja3_string"}, from_client_hello}),
        tls_hash("ja3s", "The JA3S fingerprint of the server.", &TlsSummary::ja3s_text)
            .logged_as("ja3s.hash")
            .in_flow_record()
            .as_buffer({{"ja3s.hash"}, from_server_hello}),
        tls_text("ja3s_string", "The text that `ja3s` is the hash of.", &TlsSummary::ja3s_text)
            .logged_as("ja3s.string")
            .as_buffer({{"ja3s.string"}, from_server_hello}),
        tls_text("ja4", "The JA4 fingerprint of the client.", &TlsSummary::ja4)
            .in_flow_record()
            .as_buffer({{"ja4.hash", "ja4_hash"}, from_client_hello}),
        random_buffer("tls.random", "The 32 random bytes of the sender's hello.", 0, 32),
        random_buffer("tls.random_time", "The first 4 bytes of `random`.", 0, 4),
        random_buffer("tls.random_bytes", "The last 28 bytes of `random`.", 4, 28),
        structured_field<TlsDetail>("client_alpns", "The protocols that the client offers.",
                                    write_client_alpns),
        structured_field<TlsDetail>("server_alpns", "A list that holds `alpn`.",
                                    write_server_alpns),
        tls_text("from_proto",
                 "The protocol that the connection began with, such as `smtp` before STARTTLS.",
                 &TlsSummary::former_protocol),
        field<TlsDetail>("encrypted", "Both ends have begun to encrypt.",
                         [](const TlsDetail &tls) { return tls.summary.encrypted; })
            .not_logged()
            .in_flow_record(),
    };
}

} // namespace

size_t TlsDetail::footprint() const {
    size_t size = summary.client_alpns.capacity() * sizeof(std::string);
    for (const std::string *text : {&summary.server_name, &summary.ja3_text, &summary.ja3s_text,
                                    &summary.ja4, &summary.alpn, &summary.offered_session})
        size += text->capacity();
    for (const std::string &name : summary.client_alpns)
        size += name.capacity();
    for (const TlsSummary::End &end : summary.ends)
        size += end.certificate ? end.certificate->footprint() : 0;
    return size;
}

Schema tls_schema() {
    constexpr auto message = EventSpec::message;
    std::vector<FieldSpec> fields = certificate_fields();
    for (FieldSpec &field : hello_fields())
        fields.push_back(std::move(field));
    return {
        "tls",
        "The handshake of TLS and SSL, on any port. Each event but the last two is raised at most "
        "once for a stream.",
        {{"client_hello", "The first ClientHello is whole.", message, true, to_server},
         {"server_hello", "The ServerHello that is not a request to retry is whole.", message, true,
          to_client},
         {"server_certificate", "The server's certificates are whole.", message, true, to_client},
         {"client_certificate", "The client's certificates are whole.", message, true, to_server},
         {"handshake", "The readable part of the handshake is over. This comes just before "
                       "`encrypted`, or else when the flow ends."},
         {"encrypted", "Both ends have begun to encrypt. Neither can bring this about alone."},
         {"client_state", "The client has sent its hello, or begins its key exchange.", message,
          true, to_server},
         {"server_state", "The server has sent its hello, or begins its key exchange.", message,
          true, to_client}},
        std::move(fields),
        tls_event::handshake,
        tls_rule_tests()};
}

} // namespace weir::proto
