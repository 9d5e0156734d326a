#include "proto/eve_protocols.hh"

#include "proto/dns/eve_dns.hh"
#include "output/json_writer.hh"
#include "base/ascii.hh"
#include "proto/tls/certificate.hh"
#include "proto/dns/filter.hh"
#include "proto/http/filter.hh"
#include "proto/tls/filter.hh"

namespace weir::proto {
namespace {

void add_request(output::JsonWriter &json, const HttpMessage &request) {
    const HttpHost host = host_of(request);
    json.text_if_any("hostname", host.name);
    if (host.port != 0)
        json.number("http_port", host.port);
    json.text("url", request.raw_uri());
    json.text_if_any("http_user_agent", request.header("user-agent"));
    json.text_if_any("xff", request.header("x-forwarded-for"));
    json.text_if_any("http_refer", request.header("referer"));
    json.text("http_method", request.method());
    json.text_if_any("protocol", request.version());
}

void add_response(output::JsonWriter &json, const HttpMessage &response) {
    std::string_view type = response.content_type();
    json.text_if_any("http_content_type", ascii::trim(ascii::take_until(type, ';')));
    if (response.status != 0)
        json.number("status", response.status);
    json.text_if_any("redirect", response.header("location"));
}

void add_certificate(output::JsonWriter &json, const Certificate &certificate) {
    json.text("subject", certificate.subject);
    json.text("issuerdn", certificate.issuer);
    json.text("serial", certificate.serial);
    json.text("fingerprint", certificate.fingerprint);
    json.text_if_any("notbefore", certificate.not_before);
    json.text_if_any("notafter", certificate.not_after);
}

void add_ja3(output::JsonWriter &json, std::string_view name, std::string_view text) {
    if (!text.empty())
        json.object(name, [&] {
            json.text("hash", ja3_hash(text));
            json.text("string", text);
        });
}

} // namespace

void EveProtocolWriter::handle(const Event &event, Control &control) {
    if (const auto *http = event.detail_as<HttpDetail>())
        write(*http, event, control);
    else if (const auto *tls = event.detail_as<TlsDetail>())
        write(tls->summary, event, control);
    else if (const auto *dns = event.detail_as<DnsDetail>())
        write(*dns, event, control);
}

void EveProtocolWriter::write(const HttpDetail &http, const Event &event, const Control &control) {
    const HttpMessage &any = http.request ? *http.request : *http.response;
    begin(event, control, "http", any.is_request() ? any.direction : opposite(any.direction));
    output::JsonWriter json(line());
    json.number("tx_id", any.transaction);
    json.object("http", [&] {
        if (http.request)
            add_request(json, *http.request);
        if (http.response)
            add_response(json, *http.response);
        json.number("length", http.end.body_size);
    });
    finish();
}

void EveProtocolWriter::write(const TlsSummary &tls, const Event &event, const Control &control) {
    begin(event, control, "tls", to_server);
    output::JsonWriter json(line());
    json.object("tls", [&] {
        if (!tls.certificate.empty())
            if (const std::optional<Certificate> certificate = Certificate::parse(tls.certificate))
                add_certificate(json, *certificate);
        json.text_if_any("sni", tls.server_name);
        json.text("version", tls.version != 0 ? tls_version_name(tls.version) : "UNDETERMINED");
        add_ja3(json, "ja3", tls.ja3_text);
        add_ja3(json, "ja3s", tls.ja3s_text);
        json.text_if_any("ja4", tls.ja4);
        if (!tls.client_alpns.empty())
            json.array("client_alpns", [&] {
                for (const std::string &name : tls.client_alpns)
                    json.text({}, name);
            });
        if (!tls.alpn.empty())
            json.array("server_alpns", [&] { json.text({}, tls.alpn); });
    });
    finish();
}

void EveProtocolWriter::write(const DnsDetail &dns, const Event &event, const Control &control) {
    output::JsonWriter json(line());
    if (dns.message.is_response()) {
        begin(event, control, "dns", to_server);
        add_dns_answer(json, dns.message);
        return finish();
    }
    const auto write_query = [&](const DnsRecord *question) {
        begin(event, control, "dns", to_server);
        add_dns_query(json, dns.message, question, dns.number);
        finish();
    };
    const DnsMessage::Records questions = dns.message.section(DnsMessage::questions);
    if (questions.empty() && !dns.message.section(DnsMessage::additionals).empty())
        write_query(nullptr);
    for (const DnsRecord &question : questions)
        write_query(&question);
}

} // namespace weir::proto
